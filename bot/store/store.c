#include "bot/store/store.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/lock.h"
#include "base/text.h"
#include "base/work_queue.h"
#include "bot/store/internal.h"
#include "bot/store/migrate.h"

enum { EMPTY_LOG_TIMEOUT_MS = 100 };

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
static _Thread_local bool thread_defers_flush;

static bool fail_sqlite(Store *store, GError **error)
{
    return !outage_note(store, error) && fail(error, ERROR_FAILED, "the store: %s", sqlite3_errmsg(store->writer.db));
}

bool store_defer_flush(void)
{
    bool was_deferred = thread_defers_flush;
    thread_defers_flush = true;
    return was_deferred;
}

void store_restore_flush(const bool *was_deferred)
{
    thread_defers_flush = *was_deferred;
}

static bool run_script(Store *store, const char *sql, GError **error)
{
    return sqlite3_exec(store->writer.db, sql, NULL, NULL, NULL) == SQLITE_OK || fail_sqlite(store, error);
}

/* SQLite takes the setting only between transactions, so the outermost one decides. */
static bool set_flushing(Store *store, bool defers, GError **error)
{
    if (store->depth > 0 || store->defers_flush == defers)
        return true;
    if (!run_script(store, defers ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = FULL", error))
        return false;
    store->defers_flush = defers;
    return true;
}

bool store_script(Store *store, const char *sql, GError **error)
{
    HOLD(&store->lock);
    return set_flushing(store, false, error) && run_script(store, sql, error);
}

/* Every write waits meanwhile, so it gives way to a long read at once. */
bool store_empty_log(Store *store, GError **error)
{
    HOLD(&store->lock);
    sqlite3_busy_timeout(store->writer.db, EMPTY_LOG_TIMEOUT_MS);
    bool emptied =
        sqlite3_wal_checkpoint_v2(store->writer.db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) == SQLITE_OK ||
        fail(error, ERROR_UNAVAILABLE, "emptying the store's log: %s", sqlite3_errmsg(store->writer.db));
    sqlite3_busy_timeout(store->writer.db, STORE_BUSY_TIMEOUT_MS);
    return emptied;
}

static bool run_on_writer(Store *store, const Query *query, GError **error)
{
    HOLD(&store->lock);
    /* A full disk makes SQLite roll back by itself; what follows must not then be committed on its own. */
    if (store->depth > 0 && sqlite3_get_autocommit(store->writer.db))
        return fail(error, ERROR_FAILED, "the store rolled this transaction back");
    if (!set_flushing(store, thread_defers_flush, error))
        return false;
    g_autoptr(GError) cause = NULL;
    if (database_run(&store->writer, query, &cause) == SQLITE_OK)
        return true;
    return cause ? fail_take(error, &cause) : fail_sqlite(store, error);
}

static bool is_in_transaction(Store *store)
{
    return store->writing_thread == &this_thread;
}

bool store_run(Store *store, const char *sql, const SqlValue *values, RowReader reader, void *data, GError **error)
{
    const Query query = {sql, values, reader, data};
    bool may_read = g_str_has_prefix(sql, "SELECT") || g_str_has_prefix(sql, "WITH");
    ReadResult read = may_read && store->readers && !is_in_transaction(store)
                          ? readers_run(store->readers, &query, error)
                          : READ_NEEDS_WRITER;
    if (read != READ_NEEDS_WRITER)
        return read == READ_DONE;
    for (;;) {
        g_autoptr(GError) cause = NULL;
        unsigned failures = store_outage_failures();
        if (run_on_writer(store, &query, &cause))
            return true;
        if (store_outage_failures() == failures || is_in_transaction(store) || !outage_wait_to_retry())
            return fail_take(error, &cause);
    }
}

bool store_query_none(Store *store, const char *sql, const SqlValue *values, GError **error)
{
    return store_run(store, sql, values, NULL, NULL, error);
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
        if (run_on_writer(store, &(Query){nested ? "SAVEPOINT s" : "BEGIN IMMEDIATE", .values = SQL_VALUES()}, &cause))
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

/* Closing would fold a log that a crash left into the store, which is a change. */
static void keep_log_as_it_is(Store *store, const char *path)
{
    g_autofree char *log = g_strconcat(path, "-wal", NULL);
    struct stat status;
    if (stat(log, &status) == 0 && status.st_size > 0)
        sqlite3_db_config(store->writer.db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
}

static bool bring_up_to_date(Store *store, const char *path, GError **error)
{
    g_auto(GStrv) applied = migrations_applied(store, error);
    if (!applied) {
        keep_log_as_it_is(store, path);
        return false;
    }
    /* The log grows for as long as a backup reads, and should not stay that large. */
    return store_script(store,
                        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                        "PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216",
                        error) &&
           migrations_apply(store, applied, error);
}

/* No second connection can reach a database that has no file. */
static bool open_readers(Store *store, GError **error)
{
    const char *file = sqlite3_db_filename(store->writer.db, "main");
    return text_is_empty(file) || (store->readers = readers_new(file, error));
}

Store *store_open(const char *path, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->path = g_strdup(path);
    store->folder = g_path_get_dirname(path);
    store->opened_ms = now_ms();
    store->key.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    store->files_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    store->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    bool opened = database_open(&store->writer, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE) == SQLITE_OK ||
                  fail_sqlite(store, error);
    if (!opened || !bring_up_to_date(store, path, error) || !open_readers(store, error))
        return or_null(fail_prefix(error, "opening %s", path));
    return g_steal_pointer(&store);
}

void store_close(Store *store)
{
    if (!store)
        return;
    /* Only the last connection to close folds the log into the store, and a reader cannot. */
    readers_free(store->readers);
    database_close(&store->writer);
    g_free(store->path);
    g_free(store->folder);
    g_free(store->key.path);
    g_clear_pointer(&store->key.keys, g_ptr_array_unref);
    g_clear_error(&store->outage.cause);
    g_clear_error(&store->outage.past);
    pthread_mutex_destroy(&store->lock);
    g_free(store);
}
