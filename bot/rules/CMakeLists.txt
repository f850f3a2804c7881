thimble_library(rules store http lanes m)
