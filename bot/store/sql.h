/* Statements and typed rows. Only the files of bot/store/ include this. */
#pragma once
#include "bot/store/store.h"

/* The rows that one statement of a long deletion takes, since every other write waits for it. */
enum { DELETE_BATCH = 200 };

typedef struct {
    enum { SQL_END, SQL_TEXT, SQL_INT, SQL_JSON } type;
    const char *text;
    int64_t number;
    const json_t *json;
} SqlValue;

/* NULL text and NULL JSON are bound as NULL. */
#define sql_text(value) ((SqlValue){.type = SQL_TEXT, .text = (value)})
#define sql_int(value) ((SqlValue){.type = SQL_INT, .number = (value)})
#define sql_json(value) ((SqlValue){.type = SQL_JSON, .json = (value)})
#define SQL_VALUES(...) ((const SqlValue[]){__VA_ARGS__ __VA_OPT__(, ){.type = SQL_END}})

/* One statement, which must be a string literal, then a value for each parameter:
 *
 *     store_exec(store, error, "UPDATE posts SET remote_id = ? WHERE id = ?", sql_text(ts), sql_int(id)) */
#define store_exec(store, error, sql, ...) store_query_none(store, "" sql, SQL_VALUES(__VA_ARGS__), error)
bool store_query_none(Store *store, const char *sql, const SqlValue *values, GError **error);

/* Any number of statements, with no parameters. */
bool store_script(Store *store, const char *sql, GError **error);

typedef enum { COLUMN_END, COLUMN_INT, COLUMN_BOOL, COLUMN_TEXT, COLUMN_JSON, COLUMN_ENUM } ColumnType;

/* A member of a row's struct, read from the result column of the same name. */
typedef struct {
    const char *name;
    size_t offset;
    ColumnType type;
    bool nullable;            /* NULL then reads as NULL, 0 or false; otherwise it is an error */
    const char *const *names; /* of an enum's values, NULL-terminated */
} Column;

typedef struct RowType {
    size_t size;
    const Column *columns;
} RowType;

/* clang-format off */
#define COLUMN_TYPE_OF(Struct, member) \
    _Generic(((Struct *)0)->member, int64_t: COLUMN_INT, bool: COLUMN_BOOL, char *: COLUMN_TEXT, json_t *: COLUMN_JSON)
/* clang-format on */
#define COLUMN(Struct, member) \
    { \
#member, offsetof(Struct, member), .type = COLUMN_TYPE_OF(Struct, member) \
    }
#define NULLABLE(Struct, member) \
    { \
#member, offsetof(Struct, member), COLUMN_TYPE_OF(Struct, member), .nullable = true \
    }
#define ENUM_COLUMN(Struct, member, values) \
    { \
#member, offsetof(Struct, member), COLUMN_ENUM, .names = (values) \
    }

/* ROW_TYPE(disk_row, Disk, COLUMN(Disk, host), NULLABLE(Disk, news), ENUM_COLUMN(Disk, state, disk_states)); */
#define ROW_TYPE(name, Struct, ...) static const RowType name = {sizeof(Struct), (const Column[]){__VA_ARGS__, {0}}}

/* These take a statement as store_exec does. A member that it does not give, or gives with another type, is an
 * error. */

/* An array of rows, which frees them. */
#define store_all(store, type, error, sql, ...) store_query_all(store, type, "" sql, SQL_VALUES(__VA_ARGS__), error)
/* Sets `*row` to the first row, or to NULL if there is none. */
#define store_one(store, type, row, error, sql, ...) \
    store_query_one(store, type, (void **)(row), "" sql, SQL_VALUES(__VA_ARGS__), error)
/* These read the column named `value`. With no row, or with NULL, the first gives 0 and the second NULL. */
#define store_int(store, number, error, sql, ...) store_query_int(store, number, "" sql, SQL_VALUES(__VA_ARGS__), error)
#define store_text(store, text, error, sql, ...) store_query_text(store, text, "" sql, SQL_VALUES(__VA_ARGS__), error)
/* A GArray of int64_t, and a GStrv. */
#define store_ints(store, error, sql, ...) store_query_ints(store, "" sql, SQL_VALUES(__VA_ARGS__), error)
#define store_texts(store, error, sql, ...) store_query_texts(store, "" sql, SQL_VALUES(__VA_ARGS__), error)
/* Whether the statement gives any row. */
#define store_exists(store, exists, error, sql, ...) \
    store_query_exists(store, exists, "" sql, SQL_VALUES(__VA_ARGS__), error)

GPtrArray *store_query_all(Store *store, const RowType *type, const char *sql, const SqlValue *values, GError **error);
bool store_query_one(Store *store, const RowType *type, void **row, const char *sql, const SqlValue *values,
                     GError **error);
bool store_query_int(Store *store, int64_t *number, const char *sql, const SqlValue *values, GError **error);
bool store_query_text(Store *store, char **text, const char *sql, const SqlValue *values, GError **error);
GArray *store_query_ints(Store *store, const char *sql, const SqlValue *values, GError **error);
GStrv store_query_texts(Store *store, const char *sql, const SqlValue *values, GError **error);
bool store_query_exists(Store *store, bool *exists, const char *sql, const SqlValue *values, GError **error);
