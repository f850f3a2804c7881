thimble_library(tools browse conversation config workspaces repos proofs pulls web skills mcp_servers)
thimble_embed(tools tools_scripts scripts/remove_file.sh scripts/browse.sh)
