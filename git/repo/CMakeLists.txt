thimble_library(repo base)
add_subdirectory(job)
