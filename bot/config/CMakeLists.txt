thimble_library(config store http lanes m)
