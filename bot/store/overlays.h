/* The table `overlays`: a thread's unpushed changes in the standard tier, as files laid over a commit. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    char *base;      /* the commit; NULL in an empty repository */
    json_t *changes; /* {PATH: a stored file's id, or null for a removal} */
    char *message;   /* with `time`, those of the last attempt to push; NULL if the files have changed since */
    int64_t time;
} OverlayRow;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OverlayRow, row_free)

/* Sets `*row` to NULL if there is none. */
G_GNUC_WARN_UNUSED_RESULT
bool overlay_row_get(Store *store, int64_t thread, const char *repo, OverlayRow **row, GError **error);

/* Forgets the last attempt to push. */
G_GNUC_WARN_UNUSED_RESULT
bool overlay_row_save(Store *store, int64_t thread, const char *repo, const char *base, const json_t *changes,
                      GError **error);

G_GNUC_WARN_UNUSED_RESULT
bool overlay_row_set_attempt(Store *store, int64_t thread, const char *repo, const char *commit, const char *message,
                             int64_t time, GError **error);

G_GNUC_WARN_UNUSED_RESULT
bool overlay_row_delete(Store *store, int64_t thread, const char *repo, GError **error);

/* Lays the changes over the commit `to`, if they lie over `from`, which may be NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool overlay_row_move(Store *store, int64_t thread, const char *repo, const char *from, const char *to, GError **error);

/* Deletes the overlay that the commit was made of, unless its files have changed since. */
G_GNUC_WARN_UNUSED_RESULT
bool overlay_row_delete_pushed(Store *store, int64_t thread, const char *commit, GError **error);

/* Sets `*repo` to a repository in which the thread has changed files, or to NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool overlay_row_find_changed(Store *store, int64_t thread, char **repo, GError **error);
