thimble_library(host sandbox base)
thimble_helper(thimble-host main.c host)
