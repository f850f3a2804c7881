/* A GitHub App: signed calls, and installation tokens narrowed to one repository. */
#pragma once
#include "git/forge/client.h"

ForgeApp *forge_app_new(const char *id, const char *pem, GError **error);
void forge_app_free(ForgeApp *app);

/* A token that reaches this repository alone, with no more than the scope needs, and has minutes left to live. */
Secret *forge_app_token(Forge *forge, ForgeRepo repo, ForgeScope scope, bool fresh, Wait wait, GError **error);

/* forge_after_refusal for a call to the API, where a token that has worked is believed when it gets a 403 or a 404. */
ForgeRetry forge_app_after_refusal(Forge *forge, const char *token, long status, ForgeRetry last, Wait wait);

/* {NAME: "read" or "write"}: what the App may do in the repository, as GitHub says now. */
json_t *forge_app_permissions(Forge *forge, ForgeRepo repo, Wait wait, GError **error);
bool forge_app_permits(const json_t *permissions, const char *name, const char *level);

/* {"login", "id"} of the bot user. The id is 0 if GitHub does not tell it. */
json_t *forge_app_user(Forge *forge, Wait wait, GError **error);
