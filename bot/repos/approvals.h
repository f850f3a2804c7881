/* People's approvals of commits that change workflow files. repos_approve gives one. */
#pragma once
#include "bot/repos/source.h"

/* Posts the patch, with a button. Asking twice posts once. */
G_GNUC_WARN_UNUSED_RESULT
bool approval_ask(const Source *source, const Thread *thread, const char *commit, const char *patch, GError **error);
