thimble_library(admin app PkgConfig::websockets)
file(GLOB page CONFIGURE_DEPENDS page/*.html page/*.css page/*.js page/*.svg)
thimble_embed(admin admin_page_files ${page})
