thimble_library(tools conversation config workspaces repos pulls skills)
thimble_embed(tools screenshot_scripts screenshot_base.sh)
thimble_embed(tools python_sources python/client.py python/kernel.py python/thimble_figures.py)
