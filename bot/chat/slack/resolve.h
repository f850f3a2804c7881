/* Where to dial for a socket. */
#pragma once
#include "base/http/url.h"
#include "base/wait.h"

/* The host's addresses as text, in the order to try them. Unlike getaddrinfo, it has a deadline. */
GStrv resolve_host(const char *host, Wait wait, GError **error);

/* "[USER:PASSWORD@]HOST:PORT" from https_proxy and no_proxy, which libcurl obeys for the Web API; or NULL. */
char *resolve_proxy(const Url *url);
