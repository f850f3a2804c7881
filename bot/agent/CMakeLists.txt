thimble_library(agent spares receipts tools model)
