thimble_library(document base PkgConfig::poppler PkgConfig::gsf PkgConfig::freexl PkgConfig::gumbo m)
thimble_helper(thimble-document main.c document confine)
