/* Looks names up with the machine's resolver, off the event loop, and remembers the answers briefly. */
#pragma once
#include "base/error.h"
#include "workspace/gateway/address.h"

enum { RESOLVER_MAX_ADDRESSES = 6 };

typedef struct {
    Address addresses[RESOLVER_MAX_ADDRESSES];
    size_t count;
    const char *failure; /* why there is none */
} Resolution;

/* Blocks for as long as the machine's resolver takes, and remembers nothing. */
Resolution resolver_look_up(const char *host);

/* `answered` is called from the event loop whenever a look-up has ended. */
bool resolver_open(void (*answered)(void), GError **error);

/* The answer, valid until the event loop goes on; or NULL, and then ask again after `answered`. */
const Resolution *resolver_ask(const char *host);
