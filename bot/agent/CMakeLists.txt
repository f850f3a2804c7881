thimble_library(agent spares tools model)
