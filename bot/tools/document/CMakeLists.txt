thimble_library(document base PkgConfig::poppler PkgConfig::gsf PkgConfig::freexl m)
thimble_helper(thimble-document main.c document confine)
