# Each fuzz_NAME.c is a program. With libFuzzer it searches; without, it is a test that replays corpus/NAME.
get_property(libraries GLOBAL PROPERTY THIMBLE_LIBRARIES)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} fuzz_*.c)

foreach(source IN LISTS sources)
  string(REGEX REPLACE "^fuzz_(.*)\\.c$" "\\1" name ${source})
  thimble_program(fuzz_${name} ${source} ${PROJECT_BINARY_DIR} ${libraries})
  # So that a target can play a function that its parser calls, by defining it.
  target_link_options(fuzz_${name} PRIVATE LINKER:--allow-multiple-definition)
  if(THIMBLE_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE replay.c)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
    set_tests_properties(fuzz_${name} PROPERTIES ENVIRONMENT G_SLICE=always-malloc TIMEOUT 300)
  endif()
endforeach()
