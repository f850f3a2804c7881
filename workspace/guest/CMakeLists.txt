thimble_library(guest browse proc protocol base)
thimble_guest_program(thimble-guest main.c guest)
