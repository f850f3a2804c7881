/* Which addresses may be read, and where a request for one may connect. Pure. */
#pragma once
#include "base/http/url.h"
#include "workspace/gateway/allowlist.h"
#include "workspace/gateway/resolver.h"

/* An http or https URL in one spelling: an ASCII host, an escaped path, and no fragment. With no scheme it is https. It
 * fails for one with a login, and does not repeat it. */
Url *web_url_parse(const char *text, GError **error);

/* As it is requested and shown. */
char *web_url_text(const Url *url);

/* Whether one of the texts in `links` asks for the same as `url`. */
bool web_url_is_among(const Url *url, const json_t *links);

typedef struct {
    const Allowlist *allowed;
    /* A member typed the first URL. The model then chose no part of it, nor of any that it leads to. */
    bool is_typed;
    const GError *no_internal; /* why this thread may not read the team's own servers; NULL if it may */
} WebRules;

/* Decides before any look-up, since even that would tell a stranger the name. Fills in `*host`, which borrows. */
G_GNUC_WARN_UNUSED_RESULT bool web_admit(const WebRules *rules, const Url *url, AllowedHost *host, GError **error);

/* Applies the gateway's rules to the host's addresses. Through a proxy a name need not have any. */
G_GNUC_WARN_UNUSED_RESULT
bool web_check_addresses(const AllowedHost *host, const Resolution *found, bool through_proxy, GError **error);
