thimble_library(workspaces cluster protocol conversation config store base)
