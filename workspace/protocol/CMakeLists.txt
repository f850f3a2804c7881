thimble_library(protocol base)
