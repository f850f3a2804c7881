thimble_library(declared base PkgConfig::yaml)
