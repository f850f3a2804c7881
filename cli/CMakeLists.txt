thimble_library(cli admin installer)
thimble_program(thimble main.c ${PROJECT_BINARY_DIR} cli)
