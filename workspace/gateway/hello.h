/* Finds the host that a client wants in the first bytes that it sends: TLS's server name, or HTTP's Host. Pure. */
#pragma once
#include <stdint.h>

#include "workspace/gateway/hostname.h"

enum { HELLO_MAX_SIZE = 32768 };

typedef enum {
    HELLO_INCOMPLETE, /* never for HELLO_MAX_SIZE bytes */
    HELLO_NAMED,
    HELLO_NAMELESS, /* another protocol, malformed, or with no name or two */
} HelloResult;

HelloResult hello_parse(const uint8_t *data, size_t size, Hostname *name);

/* Whether the first byte begins TLS. */
bool hello_is_tls(uint8_t first);
