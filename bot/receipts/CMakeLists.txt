thimble_library(receipts coding repos)
