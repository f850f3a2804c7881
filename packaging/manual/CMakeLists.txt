thimble_program(thimble-manual main.c ${CMAKE_CURRENT_BINARY_DIR} cli)

# thimble_manual(NAME FOLDER): NAME.in, filled from the table of commands.
function(thimble_manual name folder)
  add_custom_command(
    OUTPUT ${name}
    COMMAND thimble-manual ${CMAKE_CURRENT_SOURCE_DIR}/${name}.in ${name}
    DEPENDS thimble-manual ${name}.in
    VERBATIM)
  add_custom_target(manual-${name} ALL DEPENDS ${name})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${folder})
endfunction()
thimble_manual(thimble.1 share/man/man1)
thimble_manual(thimble.bash share/bash-completion/completions)
thimble_manual(_thimble share/zsh/site-functions)
