thimble_library(poller mentions pulls agent)
