thimble_library(remote base)
thimble_guest_program(git-remote-thimble main.c remote)
