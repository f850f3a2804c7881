thimble_library(tar base PkgConfig::archive)
thimble_helper(thimble-tar main.c tar confine)
