thimble_library(workspaces protocol conversation rules store base)
