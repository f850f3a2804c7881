thimble_library(sandbox base PkgConfig::seccomp)
thimble_helper(thimble-launcher launcher_main.c)
