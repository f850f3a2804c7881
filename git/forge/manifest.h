/* Creating a GitHub App from a manifest: a form that the operator's browser posts, and the code that comes back. */
#pragma once
#include "git/forge/forge.h"

/* {"action": where to post, "manifest": the form's one field}. `organization` may be NULL, for the person's own. */
json_t *forge_manifest_form(const ForgeConfig *config, const char *organization, const char *redirect_url,
                            const char *state, GError **error);

/* {"id", "pem", "install_url"} */
json_t *forge_manifest_convert(const ForgeConfig *config, const char *code, Wait wait, GError **error);
