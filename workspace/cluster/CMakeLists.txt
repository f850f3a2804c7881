thimble_library(cluster protocol http base PkgConfig::nats)
