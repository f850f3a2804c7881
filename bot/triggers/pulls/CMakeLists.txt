thimble_library(poller pulls agent)
