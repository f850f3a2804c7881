thimble_library(backup admin)
