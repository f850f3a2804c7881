thimble_library(spares repos workspaces)
