thimble_library(proofs repos spares)
