/* The table `alert_posts`: what became of each post that an alert took up, so that it is decided once. */
#pragma once
#include "bot/store/store.h"

typedef enum {
    ALERT_INVESTIGATED,
    ALERT_REPEAT,
    ALERT_REFUSED, /* and its thread is told why */
    ALERT_PASSED,  /* in silence, since the reason was told lately */
} AlertOutcome;

typedef struct {
    char *address; /* of the post's thread */
    char *alert, *fingerprint;
    int64_t at_ms;
    AlertOutcome outcome;
    char *first;     /* for a repeat: the address of the investigation */
    int64_t number;  /* for a repeat: which one it is, from 1 */
    json_t *refusal; /* for ALERT_REFUSED, as error_to_json */
} AlertPost;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AlertPost, row_free)

/* Sets `*post`, to NULL if there is none. */
G_GNUC_WARN_UNUSED_RESULT bool alert_post_find(Store *store, const char *address, AlertPost **post, GError **error);

/* Also forgets those from before `keep_ms`. */
G_GNUC_WARN_UNUSED_RESULT bool alert_post_add(Store *store, const AlertPost *post, int64_t keep_ms, GError **error);

/* The rest count from `since_ms` up to `until_ms`. Rows from later are of a clock that has been set back. */
typedef struct {
    const char *alert;
    int64_t since_ms, until_ms;
} AlertSpan;

/* Sets `*address` to that of the latest investigation with this fingerprint, or to NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool alert_posts_find_alike(Store *store, AlertSpan span, const char *fingerprint, char **address, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool alert_posts_count(Store *store, AlertSpan span, AlertOutcome outcome, int64_t *count, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool alert_posts_find_refusal(Store *store, AlertSpan span, const char *reason, bool *found, GError **error);

G_GNUC_WARN_UNUSED_RESULT
bool alert_posts_count_repeats(Store *store, const char *first, int64_t *count, GError **error);
