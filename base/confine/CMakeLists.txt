thimble_library(confine base PkgConfig::seccomp)
