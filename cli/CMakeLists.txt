thimble_library(cli admin backup installer cluster)
thimble_program(thimble main.c ${PROJECT_BINARY_DIR} cli PkgConfig::crypto)
