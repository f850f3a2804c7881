add_subdirectory(${PROJECT_SOURCE_DIR}/base/confine ${PROJECT_BINARY_DIR}/base/confine)
