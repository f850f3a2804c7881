thimble_library(model base http store config forge m)
thimble_embed(model model_texts prompt.txt summary.txt)
add_subdirectory(picture)
