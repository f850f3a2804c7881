thimble_library(conversation store config)
