thimble_library(lanes base)
thimble_shell_functions(lanes commands.sh)
