thimble_library(tools conversation rules workspaces recipes repos)
