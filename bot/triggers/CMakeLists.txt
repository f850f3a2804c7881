thimble_library(triggers agent)
