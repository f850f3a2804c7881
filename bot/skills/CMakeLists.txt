thimble_library(skills conversation rules workspaces PkgConfig::yaml)
