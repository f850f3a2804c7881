thimble_library(workspaces cluster protocol policy conversation config store base)
