thimble_library(guest proc protocol base)
thimble_guest_program(thimble-guest main.c guest)
