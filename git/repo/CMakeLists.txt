thimble_library(repo base http)
add_subdirectory(job)
