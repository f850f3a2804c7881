thimble_library(picture png_codec PkgConfig::jpeg m)
thimble_helper(thimble-picture main.c picture confine)
