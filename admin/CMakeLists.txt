thimble_library(admin agent slack model repos workspaces PkgConfig::websockets)
