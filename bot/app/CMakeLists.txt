thimble_library(app slack watch agent)
