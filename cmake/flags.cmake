set(THIMBLE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(
  _GNU_SOURCE THIMBLE_VERSION="${PROJECT_VERSION}"
  GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74 GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74)
add_compile_options(
  -g -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wmissing-prototypes -Wimplicit-fallthrough
  -fstack-protector-strong -fstack-clash-protection -ffunction-sections -fdata-sections)
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack LINKER:--gc-sections LINKER:--as-needed)

# A compiler that we have not tried may find a new warning, which must not stop someone's first build.
if((THIMBLE_SANITIZE OR DEFINED ENV{CI}) AND NOT THIMBLE_SANITIZE MATCHES fuzzer)
  add_compile_options(-Werror)
endif()

include(CheckCCompilerFlag)
check_c_compiler_flag(-ftrivial-auto-var-init=zero HAVE_AUTO_VAR_INIT)
if(HAVE_AUTO_VAR_INIT)
  add_compile_options(-ftrivial-auto-var-init=zero)
endif()

if(THIMBLE_SANITIZE)
  add_compile_options(-O1 -fsanitize=${THIMBLE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${THIMBLE_SANITIZE})
else()
  add_compile_options(-O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3)
endif()
