/* DNS with a deadline, which getaddrinfo lacks. */
#pragma once
#include "base/wait.h"

/* The host's addresses as text, in the order to try them. */
GStrv resolve_host(const char *host, Wait wait, GError **error);
