thimble_library(host sandbox proc protocol base)
thimble_helper(thimble-host main.c host)
thimble_embed(host host_scripts scripts/refresh_index.sh)
