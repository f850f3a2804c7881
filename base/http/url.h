/* URLs, read by the parser that will fetch them. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *scheme;
    char *host; /* lower case; an IPv6 address has no brackets */
    int port;
    char *path;   /* with the query */
    char *origin; /* scheme://host:port */
    bool secure;  /* https or wss */
    bool has_login;
} Url;

/* Accepts http, https, ws and wss. The error does not repeat the URL, which may hold a credential. */
Url *url_parse(const char *text, GError **error);

/* The same, but refuses plain http and ws unless the host is loopback. */
Url *url_parse_safe(const char *text, GError **error);

/* Where a redirect from `base` to `location` leads, or NULL if that is no URL. */
char *url_resolve(const char *base, const char *location);

/* Sets each to its decoded part of the URL, or to NULL. */
void url_get_login(const char *text, char **user, char **password);

void url_free(Url *url);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Url, url_free)

/* The value of https_proxy (for plain http, of http_proxy if that is set), or NULL if the URL is reached directly: it
 * is on loopback, or no_proxy lists it. */
const char *url_proxy(const Url *url);

bool url_host_is_loopback(const char *host);
bool url_same_origin(const char *first, const char *second);
