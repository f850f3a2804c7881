#include "bot/store/overlays.h"

#include "bot/store/sql.h"

ROW_TYPE(overlay_row, OverlayRow, NULLABLE(OverlayRow, base), COLUMN(OverlayRow, changes),
         NULLABLE(OverlayRow, message), NULLABLE(OverlayRow, time));

bool overlay_row_get(Store *store, int64_t thread, const char *repo, OverlayRow **row, GError **error)
{
    return store_one(store, &overlay_row, row, error, "SELECT * FROM overlays WHERE thread = ? AND repo = ?",
                     sql_int(thread), sql_text(repo));
}

bool overlay_row_save(Store *store, int64_t thread, const char *repo, const char *base, const json_t *changes,
                      GError **error)
{
    return store_exec(store, error, "REPLACE INTO overlays (thread, repo, base, changes) VALUES (?, ?, ?, ?)",
                      sql_int(thread), sql_text(repo), sql_text(base), sql_json(changes));
}

bool overlay_row_set_attempt(Store *store, int64_t thread, const char *repo, const char *commit, const char *message,
                             int64_t time, GError **error)
{
    return store_exec(store, error,
                      "UPDATE overlays SET commit_id = ?, message = ?, time = ? WHERE thread = ? AND repo = ?",
                      sql_text(commit), sql_text(message), sql_int(time), sql_int(thread), sql_text(repo));
}

bool overlay_row_delete(Store *store, int64_t thread, const char *repo, GError **error)
{
    return store_exec(store, error, "DELETE FROM overlays WHERE thread = ? AND repo = ?", sql_int(thread),
                      sql_text(repo));
}

bool overlay_row_move(Store *store, int64_t thread, const char *repo, const char *from, const char *to, GError **error)
{
    return store_exec(store, error, "UPDATE overlays SET base = ? WHERE thread = ? AND repo = ? AND base IS ?",
                      sql_text(to), sql_int(thread), sql_text(repo), sql_text(from));
}

bool overlay_row_delete_pushed(Store *store, int64_t thread, const char *commit, GError **error)
{
    return store_exec(store, error, "DELETE FROM overlays WHERE thread = ? AND commit_id = ?", sql_int(thread),
                      sql_text(commit));
}

bool overlay_row_find_changed(Store *store, int64_t thread, char **repo, GError **error)
{
    return store_text(store, repo, error, "SELECT repo AS value FROM overlays WHERE thread = ? AND changes != '{}'",
                      sql_int(thread));
}
