thimble_library(tools conversation rules workspaces recipes repos)
thimble_embed(tools screenshot_scripts screenshot_base.sh)
