/* The few things that the browser must know of an address. It has no URL library: Chromium parses them. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* The port of an http or https address on loopback, else 0. */
int address_local_port(const char *url);

static inline bool address_is_local(const char *url)
{
    return address_local_port(url) != 0;
}

/* Whether a stub's pattern names the address. A pattern is a path, on any host, or an address with or without its
 * scheme. `*` stands for anything, and the query counts only if the pattern has one. */
bool address_matches(const char *url, const char *pattern);
