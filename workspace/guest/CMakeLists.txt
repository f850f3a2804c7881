thimble_library(guest base)
thimble_guest_program(thimble-guest main.c guest)
