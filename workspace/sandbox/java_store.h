/* Java reads certificate authorities only from a key store. */
#pragma once
#include <glib.h>

/* The certificates of a PEM bundle in the JKS format, which every JDK reads, with the usual password "changeit". */
GString *java_store_from_pem(const char *pem);
