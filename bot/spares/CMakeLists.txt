thimble_library(spares tools repos workspaces)
