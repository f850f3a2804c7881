thimble_library(watch pulls agent)
