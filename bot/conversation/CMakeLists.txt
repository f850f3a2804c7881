thimble_library(conversation store rules)
