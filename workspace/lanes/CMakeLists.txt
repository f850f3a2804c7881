thimble_library(lanes base)
thimble_shell_functions(lanes commands.sh)
thimble_shell_functions(lanes clients.sh)
