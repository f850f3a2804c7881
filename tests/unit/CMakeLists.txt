# Each FOLDER/test_NAME.c is a program and a test, named test_FOLDER_NAME.
get_property(libraries GLOBAL PROPERTY THIMBLE_LIBRARIES)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)

add_custom_target(unit_tests)
foreach(source IN LISTS sources)
  string(REGEX REPLACE "^(.*)/test_(.*)\\.c$" "test_\\1_\\2" name ${source})
  string(REPLACE "/" "_" name ${name})
  # In the top folder, where the helper programs are found.
  thimble_program(${name} ${source} ${PROJECT_BINARY_DIR} ${libraries})
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT G_SLICE=always-malloc TIMEOUT 300)
endforeach()
target_compile_definitions(test_declared_recipes PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fuzz/corpus/declared")
