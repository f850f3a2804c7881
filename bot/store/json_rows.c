/* Results as JSON objects. */
#include "base/error.h"
#include "base/json.h"
#include "bot/store/internal.h"

typedef struct {
    json_t *rows;
    size_t weight, max_weight;
    bool cut;
} JsonRows;

static json_t *read_column(sqlite3_stmt *statement, int column, GError **error)
{
    switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL:
        return json_null();
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(statement, column));
    case SQLITE_FLOAT:
        return json_real(sqlite3_column_double(statement, column));
    default:
        break;
    }
    const char *text = (const char *)sqlite3_column_text(statement, column);
    if (g_strcmp0(sqlite3_column_decltype(statement, column), "JSON_TEXT") == 0)
        return json_parse_own(text, (size_t)sqlite3_column_bytes(statement, column), error);
    return json_text(text);
}

static bool add_json_row(sqlite3_stmt *statement, void *data, GError **error)
{
    JsonRows *read = data;
    if (!statement)
        return json_array_clear(read->rows) == 0;
    if (read->weight >= read->max_weight)
        return read->cut = true;
    json_t *row = json_object();
    json_array_append_new(read->rows, row);
    for (int i = 0; i < sqlite3_column_count(statement); i++)
        if (json_object_set_new(row, sqlite3_column_name(statement, i), read_column(statement, i, error)) < 0)
            return fail_prefix(error, "the store's column %s", sqlite3_column_name(statement, i));
    read->weight += read->max_weight < SIZE_MAX ? json_weight(row) : 0;
    return true;
}

json_t *store_query(Store *store, const char *sql, const SqlValue *values, GError **error)
{
    bool cut;
    return store_query_within(store, sql, values, SIZE_MAX, &cut, error);
}

json_t *store_query_within(Store *store, const char *sql, const SqlValue *values, size_t max_weight, bool *cut,
                           GError **error)
{
    json_auto_t *rows = json_array();
    JsonRows read = {rows, .max_weight = max_weight};
    bool done = store_run(store, sql, values, add_json_row, &read, error);
    *cut = read.cut;
    return done ? json_steal(&rows) : NULL;
}

json_t *store_query_row(Store *store, const char *sql, const SqlValue *values, GError **error)
{
    json_auto_t *rows = store_query(store, sql, values, error);
    if (!rows)
        return NULL;
    return json_array_size(rows) > 0 ? json_incref(json_array_get(rows, 0)) : json_null();
}

json_t *store_fact(Store *store, const char *name, GError **error)
{
    json_auto_t *row = store_row(store, error, "SELECT value FROM facts WHERE name = ?", sql_text(name));
    return json_is_object(row) ? json_incref(json_object_get(row, "value")) : json_steal(&row);
}

bool store_set_fact(Store *store, const char *name, const json_t *value, GError **error)
{
    if (!value || json_is_null(value))
        return store_exec(store, error, "DELETE FROM facts WHERE name = ?", sql_text(name));
    return store_exec(store, error, "REPLACE INTO facts VALUES (?, ?)", sql_text(name), sql_json(value));
}
