thimble_library(markdown_tree base PkgConfig::cmark)
thimble_helper(thimble-markdown main.c markdown_tree confine)
