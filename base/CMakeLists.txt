thimble_library(base glib_by_name jansson_by_name Threads::Threads)
