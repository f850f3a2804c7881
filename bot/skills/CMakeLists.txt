thimble_library(skills conversation rules workspaces repos PkgConfig::yaml)
