/* People's approvals of commits that change workflow files. repos_approve gives one. */
#pragma once
#include "bot/repos/source.h"

/* Posts the change, with a button. `found` is the result of the inspect job. Asking twice posts once. */
bool approval_ask(const Source *source, const Thread *thread, const char *commit, const json_t *found, GError **error);

/* An array of the commits that were approved in this thread. */
json_t *approvals_given(const Source *source, const Thread *thread, GError **error);
