thimble_library(recipes base lanes config conversation workspaces)
