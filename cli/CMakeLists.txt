thimble_library(cli admin install)
thimble_program(thimble main.c ${PROJECT_BINARY_DIR} cli)
