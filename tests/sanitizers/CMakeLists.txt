# Links reports.c and libraries.c into each of Thimble's programs. `programs` is what the black-box tests need.
if(THIMBLE_SANITIZE MATCHES fuzzer)
  return()
endif()

add_library(sanitizer_reports OBJECT reports.c libraries.c)
# GCC's shared ASan and UBSan each have a report file of their own, and only the first can be set.
target_link_options(sanitizer_reports INTERFACE -static-libasan -static-libubsan -static-libtsan
  LINKER:--wrap=posix_spawn,--wrap=__sanitizer_set_report_path)
if(THIMBLE_SANITIZE MATCHES thread)
  target_link_options(sanitizer_reports INTERFACE LINKER:--wrap=g_atomic_rc_box_release_full)
endif()

thimble_helper(sanitizer-canary canary.c confine)
get_property(helpers GLOBAL PROPERTY THIMBLE_HELPERS)
set(programs thimble ${helpers})
foreach(program IN LISTS programs)
  target_link_libraries(${program} PRIVATE sanitizer_reports)
endforeach()
add_custom_target(programs DEPENDS ${programs})
