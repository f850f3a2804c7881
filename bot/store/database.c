/* Running one statement on one connection. */
#include "base/error.h"
#include "base/json.h"
#include "bot/store/internal.h"

static void finalize_statement(void *statement)
{
    sqlite3_finalize(statement);
}

int database_open(Database *database, const char *path, int flags)
{
    database->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize_statement);
    int code = sqlite3_open_v2(path, &database->db, flags | SQLITE_OPEN_NOMUTEX, NULL);
    return code == SQLITE_OK ? sqlite3_busy_timeout(database->db, STORE_BUSY_TIMEOUT_MS) : code;
}

void database_close(Database *database)
{
    g_clear_pointer(&database->statements, g_hash_table_unref);
    g_clear_pointer(&database->db, sqlite3_close);
}

static int bind_values(sqlite3_stmt *statement, const SqlValue *values, GError **error)
{
    int index = 0, code = SQLITE_OK;
    for (const SqlValue *value = values; value->type != SQL_END && code == SQLITE_OK; value++) {
        index++;
        if (value->type == SQL_INT)
            code = sqlite3_bind_int64(statement, index, value->number);
        else if (value->type == SQL_TEXT)
            code = sqlite3_bind_text(statement, index, value->text, -1, SQLITE_STATIC);
        else if (value->json && !json_is_null(value->json))
            code = sqlite3_bind_text(statement, index, json_format(value->json), -1, g_free);
    }
    if (code != SQLITE_OK || index == sqlite3_bind_parameter_count(statement))
        return code;
    fail(error, ERROR_FAILED, "too few values for: %s", sqlite3_sql(statement));
    return SQLITE_ABORT;
}

static int read_rows(sqlite3_stmt *statement, const Query *query, GError **error)
{
    int code = 0;
    if (query->reader && !query->reader(NULL, query->data, error))
        return SQLITE_ABORT;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW)
        if (query->reader && !query->reader(statement, query->data, error))
            return SQLITE_ABORT;
    return code == SQLITE_DONE ? SQLITE_OK : code;
}

int database_run(Database *database, const Query *query, GError **error)
{
    sqlite3_stmt *statement = g_hash_table_lookup(database->statements, query->sql);
    if (!statement) {
        int prepared = sqlite3_prepare_v3(database->db, query->sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL);
        if (prepared != SQLITE_OK)
            return prepared;
        g_hash_table_insert(database->statements, (void *)query->sql, statement);
    }
    int code = bind_values(statement, query->values, error);
    if (code == SQLITE_OK)
        code = read_rows(statement, query, error);
    /* After a failed step, resetting reports that failure again, so the caller can still ask for it. */
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return code;
}
