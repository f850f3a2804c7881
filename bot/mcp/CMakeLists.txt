thimble_library(mcp workspaces gateway http store base PkgConfig::crypto)
