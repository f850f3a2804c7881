thimble_library(screenshots png_codec)
thimble_embed(screenshots screenshot_assets in_page.js fonts.html labels.html)
thimble_guest_program(thimble-browser browser_main.c screenshots)
