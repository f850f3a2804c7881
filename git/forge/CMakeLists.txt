thimble_library(forge http PkgConfig::crypto)
