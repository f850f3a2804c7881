/* Where to dial for a socket. */
#pragma once
#include "base/wait.h"

/* The host's addresses as text, in the order to try them. Unlike getaddrinfo, it has a deadline. */
GStrv resolve_host(const char *host, Wait wait, GError **error);
