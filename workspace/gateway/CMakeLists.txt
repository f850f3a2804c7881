thimble_library(gateway protocol base confine)
thimble_helper(thimble-gateway main.c gateway)
