thimble_library(manual cli)
thimble_program(thimble-manual main.c ${CMAKE_CURRENT_BINARY_DIR} manual)

# thimble_manual(NAME FOLDER): NAME.in, filled from the program's tables.
function(thimble_manual name folder)
  add_custom_command(
    OUTPUT ${name}
    COMMAND thimble-manual ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.in
    DEPENDS thimble-manual ${name}.in
    VERBATIM)
  add_custom_target(manual-${name} ALL DEPENDS ${name})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${folder})
endfunction()
thimble_manual(thimble.1 share/man/man1)
thimble_manual(thimble.bash share/bash-completion/completions)
thimble_manual(_thimble share/zsh/site-functions)

# `./run reference`. The result is committed, so that it can be read without a build.
file(GLOB templates CONFIGURE_DEPENDS reference/*.in)
add_custom_target(reference COMMAND thimble-manual ${PROJECT_SOURCE_DIR}/docs/reference ${templates} VERBATIM)
