thimble_library(workspaces cluster lanes protocol policy conversation config store base PkgConfig::zlib)
thimble_embed(workspaces workspaces_scripts scripts/find_full.sh scripts/python_client.sh scripts/remove_attachments.sh)
thimble_embed(workspaces python_sources python/client.py python/kernel.py python/thimble_figures.py)
