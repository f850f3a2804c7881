thimble_library(repos repo forge http store config conversation workspaces recipes)
file(GLOB scripts CONFIGURE_DEPENDS scripts/*.sh)
thimble_embed(repos repos_scripts ${scripts})
