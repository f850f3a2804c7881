thimble_library(receipts repos)
