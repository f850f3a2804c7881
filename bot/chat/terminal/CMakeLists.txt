thimble_library(terminal agent)
