thimble_library(receipts repos tools)
