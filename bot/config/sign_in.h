/* Signing in to the admin page. A one-time link is exchanged for a session. */
#pragma once
#include "base/secret.h"
#include "bot/config/config.h"
#include "bot/store/sign_ins.h"

enum { SIGN_IN_LINK_MINUTES = 15 };

/* A new metrics token replaces the old one. */
Secret *sign_in_issue(Store *store, Config *config, SignInKind kind, const char *person, GError **error);

/* A whole link. Its token is in the fragment, which no proxy logs and no link preview spends. */
Secret *sign_in_link(Store *store, Config *config, const char *page_url, const char *person, GError **error);

/* A link up to its token, which may be stored. */
char *sign_in_link_start(Config *config, const char *page_url);

/* Whose token it is, or ERROR_NOT_SIGNED_IN. A link's token works once. */
char *sign_in_person(Store *store, SignInKind kind, const char *token, GError **error);
