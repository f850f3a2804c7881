#include "bot/store/store.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/work_queue.h"
#include "bot/store/internal.h"
#include "bot/store/migrate.h"

struct Transaction {
    Store *store;
    bool open;
    guint earlier_notifications;
};

typedef struct {
    void (*notify)(void *data, const char *key);
    void *data;
    char *key;
} Notification;

/* Only its address counts. */
static _Thread_local char this_thread;

typedef struct {
    json_t *rows;
    size_t weight, max_weight;
    bool cut;
} JsonRows;

static bool fail_sqlite(Store *store, GError **error)
{
    return !outage_note(store, error) && fail(error, ERROR_FAILED, "the store: %s", sqlite3_errmsg(store->db));
}

bool store_script(Store *store, const char *sql, GError **error)
{
    HOLD(&store->lock);
    return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK || fail_sqlite(store, error);
}

static bool bind_values(Store *store, sqlite3_stmt *statement, const SqlValue *values, GError **error)
{
    int index = 0;
    for (const SqlValue *value = values; value->type != SQL_END; value++) {
        index++;
        int code = SQLITE_OK;
        if (value->type == SQL_INT)
            code = sqlite3_bind_int64(statement, index, value->number);
        else if (value->type == SQL_TEXT)
            code = sqlite3_bind_text(statement, index, value->text, -1, SQLITE_STATIC);
        else if (value->json && !json_is_null(value->json))
            code = sqlite3_bind_text(statement, index, json_format(value->json), -1, g_free);
        if (code != SQLITE_OK)
            return fail_sqlite(store, error);
    }
    return index == sqlite3_bind_parameter_count(statement) ||
           fail(error, ERROR_FAILED, "too few values for: %s", sqlite3_sql(statement));
}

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

static bool read_rows(Store *store, sqlite3_stmt *statement, RowReader reader, void *data, GError **error)
{
    int code = 0;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW)
        if (reader && !reader(statement, data, error))
            return false;
    return code == SQLITE_DONE || fail_sqlite(store, error);
}

static bool query_once(Store *store, const char *sql, const SqlValue *values, RowReader reader, void *data,
                       GError **error)
{
    HOLD(&store->lock);
    /* A full disk makes SQLite roll back by itself; what follows must not then be committed on its own. */
    if (store->depth > 0 && sqlite3_get_autocommit(store->db))
        return fail(error, ERROR_FAILED, "the store rolled this transaction back");
    sqlite3_stmt *statement = g_hash_table_lookup(store->statements, sql);
    if (!statement) {
        if (sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) != SQLITE_OK)
            return fail_sqlite(store, error);
        g_hash_table_insert(store->statements, (void *)sql, statement);
    }
    bool done = bind_values(store, statement, values, error) && read_rows(store, statement, reader, data, error);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return done;
}

static bool is_in_transaction(Store *store)
{
    return store->writing_thread == &this_thread;
}

bool store_run(Store *store, const char *sql, const SqlValue *values, RowReader reader, void *data, GError **error)
{
    for (;;) {
        g_autoptr(GError) cause = NULL;
        unsigned failures = store_outage_failures();
        if (reader(NULL, data, &cause) && query_once(store, sql, values, reader, data, &cause))
            return true;
        if (store_outage_failures() == failures || is_in_transaction(store) || !outage_wait_to_retry())
            return fail_take(error, &cause);
    }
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

bool store_query_none(Store *store, const char *sql, const SqlValue *values, GError **error)
{
    json_auto_t *rows = store_query(store, sql, values, error);
    return rows != NULL;
}

static void clear_notification(void *notification)
{
    g_free(((Notification *)notification)->key);
}

Transaction *store_begin(Store *store, GError **error)
{
    for (;;) {
        g_autoptr(GError) cause = NULL;
        unsigned failures = store_outage_failures();
        pthread_mutex_lock(&store->lock);
        bool nested = store->depth > 0;
        if (query_once(store, nested ? "SAVEPOINT s" : "BEGIN IMMEDIATE", SQL_VALUES(), NULL, NULL, &cause))
            break;
        pthread_mutex_unlock(&store->lock);
        if (store_outage_failures() == failures || nested || !outage_wait_to_retry())
            return or_null(fail_take(error, &cause));
    }
    if (store->depth++ == 0) {
        store->writing_thread = &this_thread;
        store->notifications = g_array_new(FALSE, FALSE, sizeof(Notification));
        g_array_set_clear_func(store->notifications, clear_notification);
    }
    Transaction *transaction = g_new(Transaction, 1);
    *transaction = (Transaction){.store = store, .open = true, .earlier_notifications = store->notifications->len};
    return transaction;
}

static void leave(Transaction *transaction)
{
    Store *store = transaction->store;
    g_autoptr(GArray) due = NULL;
    transaction->open = false;
    if (--store->depth == 0) {
        store->writing_thread = NULL;
        due = g_steal_pointer(&store->notifications);
    }
    pthread_mutex_unlock(&store->lock);
    for (guint i = 0; due && i < due->len; i++) {
        const Notification *notification = &g_array_index(due, Notification, i);
        notification->notify(notification->data, notification->key);
    }
}

void store_after_commit(Store *store, void (*notify)(void *data, const char *key), void *data, const char *key)
{
    if (is_in_transaction(store))
        g_array_append_vals(store->notifications, &(Notification){notify, data, g_strdup(key)}, 1);
    else
        notify(data, key);
}

static void add_to_queue(void *queue, const char *key)
{
    work_queue_add(queue, key);
}

void store_queue_after_commit(Store *store, WorkQueue *queue, const char *key)
{
    store_after_commit(store, add_to_queue, queue, key);
}

bool store_commit(Transaction *transaction, GError **error)
{
    Store *store = transaction->store;
    if (!(store->depth == 1 ? store_exec(store, error, "COMMIT") : store_exec(store, error, "RELEASE s")))
        return false;
    leave(transaction);
    return true;
}

void store_end(Transaction *transaction)
{
    if (transaction && transaction->open) {
        store_script(transaction->store, transaction->store->depth == 1 ? "ROLLBACK" : "ROLLBACK TO s; RELEASE s",
                     NULL);
        g_array_set_size(transaction->store->notifications, transaction->earlier_notifications);
        leave(transaction);
    }
    g_free(transaction);
}

static void finalize_statement(void *statement)
{
    sqlite3_finalize(statement);
}

/* Closing would fold a log that a crash left into the store, which is a change. */
static void keep_log_as_it_is(Store *store, const char *path)
{
    g_autofree char *log = g_strconcat(path, "-wal", NULL);
    struct stat status;
    if (stat(log, &status) == 0 && status.st_size > 0)
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
}

static bool bring_up_to_date(Store *store, const char *path, GError **error)
{
    sqlite3_busy_timeout(store->db, STORE_BUSY_TIMEOUT_MS);
    json_auto_t *applied = migrations_applied(store, error);
    if (!applied) {
        keep_log_as_it_is(store, path);
        return false;
    }
    /* The log grows for as long as a backup reads, and should not stay that large. */
    return store_script(store,
                        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                        "PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 16777216",
                        error) &&
           migrations_apply(store, applied, error);
}

Store *store_open(const char *path, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->folder = g_path_get_dirname(path);
    store->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    store->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize_statement);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    bool opened = sqlite3_open_v2(path, &store->db, flags, NULL) == SQLITE_OK || fail_sqlite(store, error);
    if (!opened || !bring_up_to_date(store, path, error))
        return or_null(fail_prefix(error, "opening %s", path));
    return g_steal_pointer(&store);
}

void store_close(Store *store)
{
    if (!store)
        return;
    g_hash_table_unref(store->statements);
    sqlite3_close(store->db);
    g_free(store->folder);
    g_clear_error(&store->outage.cause);
    g_clear_error(&store->outage.past);
    pthread_mutex_destroy(&store->lock);
    g_free(store);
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
