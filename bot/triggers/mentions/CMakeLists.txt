thimble_library(mentions pulls agent)
