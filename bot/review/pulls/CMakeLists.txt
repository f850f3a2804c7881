thimble_library(pulls repos receipts)
