thimble_library(app slack terminal triggers poller agent mcp)
