thimble_library(lanes base)
