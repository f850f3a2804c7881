set(THIMBLE_HELPER_DIR ${PROJECT_BINARY_DIR}/libexec/thimble)

# thimble_library(NAME [DEPENDENCY...]): every .c file in the folder, except programs' main.c and *_main.c.
function(thimble_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX "[/_]main\\.c$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY THIMBLE_LIBRARIES ${name})
endfunction()

# thimble_program(NAME MAIN FOLDER [DEPENDENCY...])
function(thimble_program name main folder)
  add_executable(${name} ${main})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_link_options(${name} PRIVATE -pie)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
endfunction()

# thimble_helper(NAME MAIN [DEPENDENCY...]): a program that Thimble starts outside a workspace.
function(thimble_helper name main)
  thimble_program(${name} ${main} ${THIMBLE_HELPER_DIR} ${ARGN})
  install(TARGETS ${name} DESTINATION libexec/thimble)
  set_property(GLOBAL APPEND PROPERTY THIMBLE_HELPERS ${name})
endfunction()

# thimble_guest_program(NAME MAIN [DEPENDENCY...]): a program that runs inside one, static so that any root will do.
# Sanitizers cannot be linked statically, so a sanitized build borrows these from the plain one.
function(thimble_guest_program name main)
  if(THIMBLE_SANITIZE)
    return()
  endif()
  add_executable(${name} ${main} ${PROJECT_SOURCE_DIR}/workspace/guest/static/no_accounts.c)
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_link_options(${name} PRIVATE -static-pie)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${THIMBLE_HELPER_DIR}/guest)
  install(TARGETS ${name} DESTINATION libexec/thimble/guest)
endfunction()

# thimble_embed(TARGET SYMBOL FILE...): compiles files in as `const EmbeddedFile SYMBOL[]` (base/embed.h).
function(thimble_embed target symbol)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  list(JOIN ARGN "|" files)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DSYMBOL=${symbol} -DFILES=${files} -P ${script}
    DEPENDS ${ARGN} ${script}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

# thimble_shell_functions(TARGET FILE): for shell that stands in a C table. "NAME.sh.h" has each function's body as a
# string macro. It is made while configuring, so that the linters find it before a build.
function(thimble_shell_functions target file)
  cmake_path(GET file FILENAME name)
  set(INPUT ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${name}.h)
  include(${PROJECT_SOURCE_DIR}/cmake/shell_functions.cmake)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${INPUT})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
