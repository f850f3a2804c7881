/* The table `notes`: what agents remember about repositories. Threads reach it through bot/repos/memory.h. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    int64_t id;
    char *agent, *mirror, *repo, *text;
    char *commit_id; /* of the default branch when it was proposed, or NULL */
    bool only_if_private;
    char *saved_by, *saved_by_name;
    int64_t saved_ms;
    char *edited_by, *edited_by_name; /* NULL until an admin has edited it */
    int64_t edited_ms;
} Note;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Note, row_free)

/* Arrays of Note, oldest first. A NULL agent stands for all. The second gives those of that mirror or that name. */
GPtrArray *notes_all(Store *store, const char *agent, GError **error);
GPtrArray *notes_of_repo(Store *store, const char *agent, const char *mirror, const char *repo, GError **error);

/* By its number as someone typed it, or ERROR_NOT_FOUND. A NULL agent stands for any. */
Note *note_get(Store *store, const char *agent, const char *number, GError **error);

/* Stores its agent, mirror, repo, text, commit_id, only_if_private and saved_by, and sets its id. */
G_GNUC_WARN_UNUSED_RESULT bool note_insert(Store *store, Note *note, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool note_move(Store *store, int64_t id, const char *mirror, const char *repo,
                                         GError **error);
/* For an admin, who thereby also approves it for a public repository. */
G_GNUC_WARN_UNUSED_RESULT bool note_edit(Store *store, int64_t id, const char *text, const char *admin, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool note_delete(Store *store, int64_t id, GError **error);
