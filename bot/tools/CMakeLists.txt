thimble_library(tools conversation config workspaces repos pulls skills)
thimble_embed(tools tools_scripts scripts/remove_file.sh scripts/search.sh)
