thimble_library(picture base PkgConfig::png PkgConfig::jpeg m)
thimble_helper(thimble-picture main.c picture confine)
