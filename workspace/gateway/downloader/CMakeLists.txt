thimble_library(downloader gateway protocol base confine PkgConfig::curl PkgConfig::ssl PkgConfig::crypto PkgConfig::zlib
                ${HTTP_PARSER_LIBRARY})
thimble_helper(thimble-downloader main.c downloader)
