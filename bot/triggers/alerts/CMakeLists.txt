thimble_library(alerts triggers)
