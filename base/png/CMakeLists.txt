thimble_library(png_codec base png_by_name)
