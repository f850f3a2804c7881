thimble_library(host sandbox proc protocol base)
thimble_helper(thimble-host main.c host)
file(GLOB scripts CONFIGURE_DEPENDS scripts/*.sh)
thimble_embed(host host_scripts ${scripts})
