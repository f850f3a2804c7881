/* Signing in to the admin page. A one-time link is exchanged for a session; the store keeps only their digests. */
#pragma once
#include <stdbool.h>

#include "base/secret.h"
#include "bot/config/rules.h"
#include "bot/store/sign_ins.h"

enum { SIGN_IN_LINK_MINUTES = 15 };

/* A new metrics token replaces the old one. */
Secret *sign_in_issue(Config *config, SignInKind kind, const char *person, GError **error);

/* A whole link. Its token is in the fragment, which no proxy logs and no link preview spends. */
Secret *sign_in_link(Config *config, const char *page_url, const char *person, GError **error);

/* Whose token it is, or ERROR_NOT_SIGNED_IN. A link's token works once. */
char *sign_in_person(Config *config, SignInKind kind, const char *token, GError **error);

/* Ends every session of the person. */
bool sign_in_end(Config *config, const char *person, GError **error);
