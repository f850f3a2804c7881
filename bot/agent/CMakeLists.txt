thimble_library(agent tools model)
