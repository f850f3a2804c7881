/* A GitHub App: signed calls, and installation tokens narrowed to one repository. */
#pragma once
#include "git/forge/client.h"

ForgeApp *forge_app_new(const char *id, const char *pem, GError **error);
void forge_app_free(ForgeApp *app);

/* A token that reaches this repository alone, with no more than the scope needs, and has minutes left to live. */
Secret *forge_app_token(Forge *forge, ForgeRepo repo, ForgeScope scope, bool fresh, Wait wait, GError **error);

/* {"login", "id"} of the bot user. The id is 0 if GitHub does not tell it. */
json_t *forge_app_user(Forge *forge, Wait wait, GError **error);
