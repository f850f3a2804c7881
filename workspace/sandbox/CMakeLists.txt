thimble_library(sandbox proc protocol base PkgConfig::seccomp)
thimble_helper(thimble-launcher launcher_main.c)
