thimble_library(http base PkgConfig::curl)
