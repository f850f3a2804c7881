thimble_library(workspaces cluster protocol conversation rules store base)
