#include "bot/store/notes.h"

#include "base/error.h"
#include "base/text.h"
#include "bot/store/sql.h"

enum { MAX_NUMBER_SHOWN = 40 };

ROW_TYPE(note_row, Note, COLUMN(Note, id), COLUMN(Note, agent), COLUMN(Note, mirror), COLUMN(Note, repo),
         COLUMN(Note, text), NULLABLE(Note, commit_id), COLUMN(Note, only_if_private), COLUMN(Note, saved_by),
         COLUMN(Note, saved_by_name), COLUMN(Note, saved_ms), NULLABLE(Note, edited_by), NULLABLE(Note, edited_by_name),
         NULLABLE(Note, edited_ms));

#define NAME_OF(column) "ifnull((SELECT name FROM names WHERE names.id = " column "), " column ") AS " column "_name"
#define SELECT_NOTES "SELECT *, " NAME_OF("saved_by") ", " NAME_OF("edited_by") " FROM notes"

GPtrArray *notes_all(Store *store, const char *agent, GError **error)
{
    return store_all(store, &note_row, error, SELECT_NOTES " WHERE agent = ifnull(?, agent) ORDER BY id",
                     sql_text(agent));
}

GPtrArray *notes_of_repo(Store *store, const char *agent, const char *mirror, const char *repo, GError **error)
{
    return store_all(store, &note_row, error, SELECT_NOTES " WHERE agent = ? AND (mirror = ? OR repo = ?) ORDER BY id",
                     sql_text(agent), sql_text(mirror), sql_text(repo));
}

Note *note_get(Store *store, const char *agent, const char *number, GError **error)
{
    Note *note = NULL;
    gint64 id = 0;
    if (g_ascii_string_to_signed(number, 10, 1, G_MAXINT64, &id, NULL) &&
        !store_one(store, &note_row, &note, error, SELECT_NOTES " WHERE id = ? AND agent = ifnull(?, agent)",
                   sql_int(id), sql_text(agent)))
        return NULL;
    g_autofree char *typed = text_one_line(number, MAX_NUMBER_SHOWN);
    return note
               ?: or_null(fail(error, ERROR_NOT_FOUND,
                               "no note has the number '%s'" NEXT_STEP
                               "`!memory` and `thimble memory list` show the numbers.",
                               typed));
}

bool note_insert(Store *store, Note *note, GError **error)
{
    return store_int(store, &note->id, error,
                     "INSERT INTO notes (agent, mirror, repo, text, commit_id, only_if_private, saved_by, saved_ms)"
                     " VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id AS value",
                     sql_text(note->agent), sql_text(note->mirror), sql_text(note->repo), sql_text(note->text),
                     sql_text(note->commit_id), sql_int(note->only_if_private), sql_text(note->saved_by),
                     sql_int(now_ms()));
}

bool note_move(Store *store, int64_t id, const char *mirror, const char *repo, GError **error)
{
    return store_exec(store, error, "UPDATE notes SET mirror = ?, repo = ? WHERE id = ?", sql_text(mirror),
                      sql_text(repo), sql_int(id));
}

bool note_edit(Store *store, int64_t id, const char *text, const char *admin, GError **error)
{
    return store_exec(store, error,
                      "UPDATE notes SET text = ?, only_if_private = 0, edited_by = ?, edited_ms = ? WHERE id = ?",
                      sql_text(text), sql_text(admin), sql_int(now_ms()), sql_int(id));
}

bool note_delete(Store *store, int64_t id, GError **error)
{
    return store_exec(store, error, "DELETE FROM notes WHERE id = ?", sql_int(id));
}
