/* The same picture of the base commit and of the working tree, and where the two differ. */
#pragma once
#include "bot/repos/screenshots/site.h"

/* The name, for shot_fetch_tiles, of the picture that has the two side by side. */
#define COMPARED_PICTURE "compared"

typedef struct {
    char *commit;           /* the base's short name */
    json_t *before, *after; /* shot_take's replies */
    json_t *difference;     /* browser.compare's reply */
} Comparison;

void comparison_clear(Comparison *comparison);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

/* Serves the base commit for as long as its picture takes. `options` are as for site_request. A step that fails after
 * the change is an error; one that fails before it shows only in `before`. */
G_GNUC_WARN_UNUSED_RESULT
bool compare_with_base(Repos *repos, Context *context, const Checkout *checkout, const Site *site,
                       const json_t *options, Comparison *comparison, GError **error);
