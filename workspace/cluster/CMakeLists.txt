thimble_library(cluster confine proc protocol http base PkgConfig::nats)
