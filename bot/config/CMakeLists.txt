thimble_library(config store http forge lanes m)
