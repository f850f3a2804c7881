/* What the service keeps in JetStream. Each is made if it is missing, with three copies in a cluster. */
#pragma once
#include "workspace/cluster/bus.h"

/* The key-value bucket of presence records, and the service's watch on it. Fails with ERROR_CONFLICT while another
 * service is watching. */
bool streams_prepare_presence(Bus *bus, GError **error);

/* A host's work queue, for its offers and for the frames to and from it. */
bool streams_prepare_host(Bus *bus, const char *host, GError **error);

/* A sentence on the bucket's copies. Fails if JetStream cannot be used. */
char *streams_describe(Bus *bus, GError **error);
