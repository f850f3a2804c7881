thimble_library(gateway base confine)
thimble_helper(thimble-gateway main.c gateway)
