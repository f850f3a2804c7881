thimble_library(lanes base http protocol)
thimble_shell_functions(lanes commands.sh)
thimble_shell_functions(lanes clients.sh)
thimble_embed(lanes lanes_files mirror.gradle)
