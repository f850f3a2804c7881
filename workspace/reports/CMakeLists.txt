thimble_library(reports base)
file(GLOB hooks CONFIGURE_DEPENDS hooks/*.*)
thimble_embed(reports report_hooks ${hooks})
thimble_guest_program(thimble-reports main.c reports)
