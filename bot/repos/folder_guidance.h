/* Tells the model of the AGENTS.md files that folders have of their own, before it changes anything in them. */
#pragma once
#include "bot/repos/source.h"

/* Appends their paths on the branch `base`, if there are any. */
void folder_guidance_list(const Source *source, const char *base, Wait wait, GString *out);

/* For a call that changes `path`, from the repository's root. Fails if the list is among that same call's notices and
 * has a file for that path, since the model cannot have read it. */
G_GNUC_WARN_UNUSED_RESULT bool folder_guidance_check(const Context *context, const char *path, GError **error);
