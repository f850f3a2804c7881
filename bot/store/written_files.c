#include "bot/store/written_files.h"

#include "bot/store/sql.h"

bool written_file_add(Store *store, int64_t thread, const char *path, GError **error)
{
    DEFER_FLUSH();
    return store_exec(store, error, "INSERT OR IGNORE INTO written_files VALUES (?, ?)", sql_int(thread),
                      sql_text(path));
}

GStrv written_files_list(Store *store, int64_t thread, GError **error)
{
    return store_texts(store, error, "SELECT path AS value FROM written_files WHERE thread = ?", sql_int(thread));
}

bool written_files_forget(Store *store, int64_t thread, const json_t *paths, GError **error)
{
    DEFER_FLUSH();
    return json_array_size(paths) == 0 ||
           store_exec(store, error,
                      "DELETE FROM written_files WHERE thread = ? AND path IN (SELECT value FROM json_each(?))",
                      sql_int(thread), sql_json(paths));
}
