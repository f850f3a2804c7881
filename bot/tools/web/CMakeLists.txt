thimble_library(web http gateway)
