thimble_library(recipes base lanes rules conversation workspaces)
