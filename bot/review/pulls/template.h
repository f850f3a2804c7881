/* A repository's pull request template. */
#pragma once
#include "bot/repos/source.h"
#include "bot/review/pulls/pulls.h"

/* The description that a new pull request gets. A person's `!pr` gets the template itself, to fill in on the forge.
 * The first time that the model's does not follow it, this shows the template in the call's output and fails. */
char *template_apply(Pulls *pulls, Context *context, Source *source, const char *body, const char *call, GString *out,
                     GError **error);
