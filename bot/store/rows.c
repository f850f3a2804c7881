/* Turning a statement's results into structs. */
#include <stdalign.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/store/internal.h"
#include "bot/store/sql.h"

/* A row remembers its type, so that one function frees them all. */
typedef struct {
    const RowType *type;
    uint64_t nulls; /* a bit for each column that was NULL */
    alignas(max_align_t) char members[];
} Row;

static Row *row_of(const void *members)
{
    return (Row *)((char *)members - offsetof(Row, members));
}

static uint64_t column_bit(const Row *row, const Column *column)
{
    return UINT64_C(1) << (column - row->type->columns);
}

void row_free(void *members)
{
    if (!members)
        return;
    Row *row = row_of(members);
    for (const Column *column = row->type->columns; column->type != COLUMN_END; column++) {
        if (column->type == COLUMN_TEXT)
            g_free(G_STRUCT_MEMBER(char *, members, column->offset));
        if (column->type == COLUMN_JSON)
            json_decref(G_STRUCT_MEMBER(json_t *, members, column->offset));
    }
    g_free(row);
}

static json_t *member_to_json(const Column *column, const void *member)
{
    switch (column->type) {
    case COLUMN_INT:
        return json_integer(*(const int64_t *)member);
    case COLUMN_BOOL:
        return json_boolean(*(const bool *)member);
    case COLUMN_TEXT:
        return json_text(*(char *const *)member);
    case COLUMN_ENUM:
        return json_string(column->names[*(const int *)member]);
    default:
        return json_incref(*(json_t *const *)member) ?: json_null();
    }
}

json_t *row_to_json(const void *members)
{
    json_t *object = json_object();
    const Row *row = row_of(members);
    for (const Column *column = row->type->columns; column->type != COLUMN_END; column++)
        json_object_set_new(
            object, column->name,
            row->nulls & column_bit(row, column) ? json_null() : member_to_json(column, row->members + column->offset));
    return object;
}

json_t *rows_to_json(const GPtrArray *rows)
{
    json_t *array = rows ? json_array() : NULL;
    for (guint i = 0; rows && i < rows->len; i++)
        json_array_append_new(array, row_to_json(rows->pdata[i]));
    return array;
}

static bool read_enum(const Column *column, const char *text, int *member, GError **error)
{
    for (*member = 0; column->names[*member]; ++*member)
        if (g_str_equal(column->names[*member], text))
            return true;
    return fail(error, ERROR_FAILED, "'%.64s' is not one of its values", text);
}

static bool read_member(sqlite3_stmt *statement, int index, const Column *column, void *member, GError **error)
{
    int stored = sqlite3_column_type(statement, index);
    if (stored == SQLITE_NULL)
        return column->nullable || fail(error, ERROR_FAILED, "it is NULL");
    bool is_number = column->type == COLUMN_INT || column->type == COLUMN_BOOL;
    if (column->type != COLUMN_JSON && stored != (is_number ? SQLITE_INTEGER : SQLITE_TEXT))
        return fail(error, ERROR_FAILED, "it is not %s", is_number ? "a whole number" : "text");
    if (column->type == COLUMN_INT)
        *(int64_t *)member = sqlite3_column_int64(statement, index);
    if (column->type == COLUMN_BOOL)
        *(bool *)member = sqlite3_column_int64(statement, index) != 0;
    if (is_number)
        return true;
    const char *text = (const char *)sqlite3_column_text(statement, index);
    if (column->type == COLUMN_ENUM)
        return read_enum(column, text, member, error);
    if (column->type == COLUMN_TEXT)
        return (*(char **)member = g_utf8_make_valid(text, -1)) != NULL;
    return (*(json_t **)member = json_parse_own(text, (size_t)sqlite3_column_bytes(statement, index), error)) != NULL;
}

static int find_column(sqlite3_stmt *statement, const char *name, GError **error)
{
    for (int i = 0; i < sqlite3_column_count(statement); i++)
        if (g_str_equal(sqlite3_column_name(statement, i), name))
            return i;
    fail(error, ERROR_FAILED, "the statement does not give it");
    return -1;
}

typedef struct {
    const RowType *type;
    GPtrArray *rows;
} Collection;

static bool collect(sqlite3_stmt *statement, void *data, GError **error)
{
    Collection *collection = data;
    if (!statement) {
        g_ptr_array_set_size(collection->rows, 0);
        return true;
    }
    Row *row = g_malloc0(sizeof(Row) + collection->type->size);
    row->type = collection->type;
    g_ptr_array_add(collection->rows, row->members);
    for (const Column *column = row->type->columns; column->type != COLUMN_END; column++) {
        int index = find_column(statement, column->name, error);
        if (index >= 0 && sqlite3_column_type(statement, index) == SQLITE_NULL)
            row->nulls |= column_bit(row, column);
        if (index < 0 || !read_member(statement, index, column, row->members + column->offset, error))
            return fail_prefix(error, "the store's column %s", column->name);
    }
    return true;
}

GPtrArray *store_query_all(Store *store, const RowType *type, const char *sql, const SqlValue *values, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
    return store_run(store, sql, values, collect, &(Collection){type, rows}, error) ? g_steal_pointer(&rows) : NULL;
}

bool store_query_one(Store *store, const RowType *type, void **row, const char *sql, const SqlValue *values,
                     GError **error)
{
    g_autoptr(GPtrArray) rows = store_query_all(store, type, sql, values, error);
    *row = rows && rows->len > 0 ? g_ptr_array_steal_index(rows, 0) : NULL;
    return rows != NULL;
}

typedef struct {
    int64_t value;
} IntRow;
ROW_TYPE(int_row, IntRow, NULLABLE(IntRow, value));

typedef struct {
    char *value;
} TextRow;
ROW_TYPE(text_row, TextRow, NULLABLE(TextRow, value));

bool store_query_int(Store *store, int64_t *number, const char *sql, const SqlValue *values, GError **error)
{
    g_autoptr(GArray) numbers = store_query_ints(store, sql, values, error);
    *number = numbers && numbers->len > 0 ? g_array_index(numbers, int64_t, 0) : 0;
    return numbers != NULL;
}

bool store_query_text(Store *store, char **text, const char *sql, const SqlValue *values, GError **error)
{
    g_auto(GStrv) texts = store_query_texts(store, sql, values, error);
    *text = texts ? g_strdup(texts[0]) : NULL;
    return texts != NULL;
}

GArray *store_query_ints(Store *store, const char *sql, const SqlValue *values, GError **error)
{
    g_autoptr(GPtrArray) rows = store_query_all(store, &int_row, sql, values, error);
    GArray *numbers = rows ? g_array_sized_new(FALSE, FALSE, sizeof(int64_t), rows->len) : NULL;
    for (guint i = 0; rows && i < rows->len; i++)
        g_array_append_val(numbers, ((const IntRow *)rows->pdata[i])->value);
    return numbers;
}

GStrv store_query_texts(Store *store, const char *sql, const SqlValue *values, GError **error)
{
    g_autoptr(GPtrArray) rows = store_query_all(store, &text_row, sql, values, error);
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    for (guint i = 0; rows && i < rows->len; i++) {
        const TextRow *row = rows->pdata[i];
        if (row->value)
            g_strv_builder_add(texts, row->value);
    }
    return rows ? g_strv_builder_end(texts) : NULL;
}

bool store_query_exists(Store *store, bool *exists, const char *sql, const SqlValue *values, GError **error)
{
    static const Column none[] = {{0}};
    static const RowType any_row = {0, none};
    g_autoptr(GPtrArray) rows = store_query_all(store, &any_row, sql, values, error);
    *exists = rows && rows->len > 0;
    return rows != NULL;
}
