thimble_library(coding repos workspaces rules store)
