thimble_library(store base PkgConfig::sqlite PkgConfig::crypto)
file(GLOB migrations CONFIGURE_DEPENDS migrations/*.sql)
thimble_embed(store store_migrations ${migrations})
