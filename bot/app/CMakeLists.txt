thimble_library(app slack triggers poller agent)
