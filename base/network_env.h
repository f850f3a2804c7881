/* The environment variables that say how this machine reaches the network. */
#pragma once
#include <stdbool.h>

typedef enum {
    NETWORK_HTTPS_PROXY,
    NETWORK_HTTP_PROXY,
    NETWORK_NO_PROXY,
    NETWORK_CA_FILE,
    NETWORK_SETTINGS
} NetworkSetting;

typedef struct {
    const char *name, *other_spelling; /* the second may be NULL */
    bool is_address;
    const char *help;
} NetworkVariable;

extern const NetworkVariable network_variables[NETWORK_SETTINGS];

/* The value under the first spelling that is set and not empty; or NULL. */
const char *network_env_get(NetworkSetting setting);

/* Whether a no_proxy list, which may be NULL, has "*", the host or a domain above it, alone or with this port. A host
 * that is an IP address (without brackets) matches the same address, or a range such as 10.0.0.0/8. */
bool network_no_proxy_matches(const char *list, const char *host, int port);
