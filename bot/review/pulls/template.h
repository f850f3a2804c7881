/* A repository's pull request template. */
#pragma once
#include "bot/repos/source.h"

/* The description that a new pull request gets. A person's `!pr` gets the template itself, to fill in on the forge.
 * The first attempt in which the model's does not follow it fails, and shows the template in `out`. */
char *template_apply(Store *store, Context *context, Source *source, const char *body, const char *attempt,
                     GString *out, GError **error);

/* As images_defuse, for a description. The template is read only if there is such an image. */
char *template_defuse_images(Context *context, Source *source, const char *body, GError **error);
