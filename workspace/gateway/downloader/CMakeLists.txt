thimble_library(downloader gateway protocol base confine PkgConfig::crypto)
