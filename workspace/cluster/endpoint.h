/* Where NATS is and who we are to it: the THIMBLE_NATS_* variables. */
#pragma once
#include <jansson.h>
#include <stdbool.h>

#include "base/secret.h"

typedef struct {
    char **urls; /* scheme://host:port */
    bool tls;
    char *user;
    Secret *password;
    char *ca_file; /* may be NULL */
} Endpoint;

/* Refuses a connection without TLS to anything but loopback. No error repeats a URL, which may hold a password. */
Endpoint *endpoint_read(const json_t *environment, GError **error);
void endpoint_free(Endpoint *endpoint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Endpoint, endpoint_free)

bool endpoint_is_host_name(const char *name);
