#include "bot/store/seen_files.h"

#include "bot/store/sql.h"

bool seen_file_add(Store *store, int64_t thread, const char *path, int64_t digest, GError **error)
{
    DEFER_FLUSH();
    return store_exec(store, error, "INSERT OR IGNORE INTO seen_files VALUES (?, ?, ?)", sql_int(thread),
                      sql_text(path), sql_int(digest));
}

bool seen_file_has_path(Store *store, int64_t thread, const char *path, bool *seen, GError **error)
{
    return store_exists(store, seen, error, "SELECT 1 FROM seen_files WHERE thread = ? AND path = ?", sql_int(thread),
                        sql_text(path));
}

bool seen_file_has_digest(Store *store, int64_t thread, int64_t digest, bool *seen, GError **error)
{
    return store_exists(store, seen, error, "SELECT 1 FROM seen_files WHERE thread = ? AND digest = ?", sql_int(thread),
                        sql_int(digest));
}
