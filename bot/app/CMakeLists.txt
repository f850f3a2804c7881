thimble_library(app slack triggers watch agent)
