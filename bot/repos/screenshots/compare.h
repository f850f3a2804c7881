/* The same picture of the base commit and of the working tree, and where the two differ. */
#pragma once
#include "bot/repos/screenshots/site.h"

/* The names, for shot_fetch_tiles, of each side's picture and of the one that has them side by side. */
#define BEFORE_PICTURE "before"
#define AFTER_PICTURE "after"
#define COMPARED_PICTURE "compared"

typedef struct {
    char *commit;           /* the base's short name */
    json_t *before, *after; /* shot_take's replies; the first is NULL if the second cannot be used */
    json_t *difference;     /* browser.compare's reply; NULL unless both can be */
    char *before_problem;   /* why the left side cannot be used, or NULL */
    char *before_output;    /* its servers' output, in that case */
    GPtrArray *caveats;     /* sentences: what the sides shared, and how they differ beside the change */
    GPtrArray *blocked;     /* the BlockedHosts of the base's workspace, or NULL */
    bool has_hand_made;     /* a server was started by hand, so it may not reload */
} Comparison;

void comparison_clear(Comparison *comparison);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

/* Serves the base commit for as long as its picture takes. `options` are as for site_request. All pictures end up in
 * the thread's workspace. A side that gave a picture is no error, even if that picture is of no use. */
G_GNUC_WARN_UNUSED_RESULT
bool compare_with_base(Repos *repos, Context *context, const Checkout *checkout, const Site *site,
                       const json_t *options, Comparison *comparison, GError **error);
