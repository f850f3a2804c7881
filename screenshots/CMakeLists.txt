thimble_library(screenshots png_codec proc)
thimble_embed(screenshots screenshot_assets hooks.js in_page.js in_page_steps.js in_page_picture.js in_page_text.js
  describe_value.js fonts.html labels.html)
thimble_guest_program(thimble-browser browser_main.c screenshots)
