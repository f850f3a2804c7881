/* The table `posts`: what Thimble has said. Add to it through post_add, which also tells the surface. */
#pragma once
#include "bot/store/store.h"

/* Begins the key of a post that ends with a sign-in link. The link's token is made and added as it is sent. */
#define POST_PRIVATE "private-"
/* Begins the key of a post that notifies somebody. Their id and a space follow it. */
#define POST_NOTIFY "notify-"
/* Begins the key of a post about a receipt. Surfaces show it in a form of its own, under POST_RECEIPT_SEAL. */
#define POST_RECEIPT "receipt-"
#define POST_RECEIPT_SEAL "Thimble's own check. The model wrote none of this."
/* Ends the key of a post of screenshots, which a pull request's description lists. */
#define POST_PICTURE ":picture"
/* After such a key, makes that of the post which withdraws it. From then on no surface shows the first. */
#define POST_WITHDRAWAL ":withdrawn"
/* For the store's statements, about their row `e`. */
#define POST_IS_WITHDRAWN \
    "EXISTS (SELECT 1 FROM posts WHERE thread = e.thread AND key = e.key || '" POST_WITHDRAWAL "')"

typedef struct {
    const char *key;     /* unique within the thread */
    const char *text;    /* Markdown, or the caption of the files */
    const json_t *files; /* an array of descriptions from files_add; optional */
    /* [{"label", "command", "style"}]; optional. A click is the clicker sending that text. */
    const json_t *buttons;
    const char *record; /* optional: one line of plain text, Thimble's own, shown apart under the model's text */
} Post;

typedef struct {
    int64_t id, thread;
    char *surface, *key, *text;
    json_t *files, *buttons; /* each may be NULL */
    char *record;            /* may be NULL */
    int64_t created_ms;
} PostRow;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PostRow, row_free)

/* Does nothing if the thread has a post with that key. */
G_GNUC_WARN_UNUSED_RESULT
bool post_insert(Store *store, int64_t thread, const char *surface, const Post *post, GError **error);

/* An array of PostRow, oldest first. */
GPtrArray *posts_after(Store *store, int64_t thread, int64_t after_id, GError **error);

/* Sets `*refusal` to why its surface gave up the thread's first post, as error_to_json, or to NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool posts_first_refusal(Store *store, int64_t thread, json_t **refusal, GError **error);

/* The highest id in any thread, or 0. */
G_GNUC_WARN_UNUSED_RESULT
bool posts_newest_id(Store *store, int64_t *id, GError **error);

/* The commands of the thread's buttons that begin with `prefix`. */
GStrv posts_button_commands(Store *store, int64_t thread, const char *prefix, GError **error);

G_GNUC_WARN_UNUSED_RESULT bool post_exists(Store *store, int64_t thread, const char *key, bool *exists, GError **error);
