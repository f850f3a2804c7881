thimble_library(app schedules slack terminal triggers poller agent mcp)
