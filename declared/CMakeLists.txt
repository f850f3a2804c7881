thimble_library(declared base lanes PkgConfig::yaml)
file(GLOB gitlab_sources CONFIGURE_DEPENDS gitlab/*.c)
target_sources(declared PRIVATE ${gitlab_sources})
thimble_embed(declared declared_scripts ${CMAKE_CURRENT_SOURCE_DIR}/runner.sh ${CMAKE_CURRENT_SOURCE_DIR}/tox.sh)
# The rows of its tables end in optional columns.
target_compile_options(declared PRIVATE -Wno-missing-field-initializers)
