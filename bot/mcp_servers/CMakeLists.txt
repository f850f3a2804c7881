thimble_library(mcp_servers mcp config repos)
