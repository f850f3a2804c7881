thimble_library(policy config store)
