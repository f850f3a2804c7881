thimble_library(browse base pcre_by_name)
