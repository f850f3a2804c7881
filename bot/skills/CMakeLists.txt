thimble_library(skills conversation config workspaces repos PkgConfig::yaml)
