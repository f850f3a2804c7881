thimble_library(proc base)
