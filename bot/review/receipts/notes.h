/* What a reviewer should know before trusting a check, judged from the names and lines of the changed files. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* The `patterns` argument of the git job "changes". */
json_t *notes_patterns(void);

/* That job's answer, from which it borrows. */
typedef struct {
    const char *base; /* NULL if the branch shares no history with its base */
    int64_t count, added, removed;
    json_t *files; /* perhaps fewer than `count` */
} Changes;

G_GNUC_WARN_UNUSED_RESULT
bool changes_parse(const json_t *answer, Changes *changes, GError **error);

/* Arrays of the paths that are part of the check, that lose tests, and that skip some. */
typedef struct {
    json_t *check, *deleted, *skipped;
} Notes;
void notes_clear(Notes *notes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Notes, notes_clear)

/* `check` is the text of the check's command and script. Fails if a file's entry cannot be read. Clear `notes` in
 * either case. */
G_GNUC_WARN_UNUSED_RESULT
bool notes_find(const Changes *changes, const char *check, Notes *notes, GError **error);
