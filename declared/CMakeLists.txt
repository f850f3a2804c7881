thimble_library(declared base lanes PkgConfig::yaml)
thimble_embed(declared declared_scripts ${CMAKE_CURRENT_SOURCE_DIR}/runner.sh ${CMAKE_CURRENT_SOURCE_DIR}/tox.sh)
# The rows of its tables end in optional columns.
target_compile_options(declared PRIVATE -Wno-missing-field-initializers)
