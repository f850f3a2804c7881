thimble_library(downloader gateway protocol base confine PkgConfig::curl PkgConfig::ssl PkgConfig::crypto PkgConfig::zlib
                PkgConfig::nghttp2 ${HTTP_PARSER_LIBRARY})
thimble_helper(thimble-downloader main.c downloader)
