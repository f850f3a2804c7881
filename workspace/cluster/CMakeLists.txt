thimble_library(cluster confine proc protocol http base PkgConfig::nats PkgConfig::ssl PkgConfig::crypto)
