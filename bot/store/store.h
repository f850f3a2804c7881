/* The SQLite store. A write is on disk when its call returns, except under DEFER_FLUSH. The schema is
 * bot/store/migrations/NNN_name.sql.
 *
 * One connection writes, and each read has a connection to itself, so reads and writes never wait for each other. A
 * read sees what is committed; inside a transaction it uses the writer, and also sees that transaction's changes. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/wait.h"

typedef struct Store Store;

/* Applies the missing migrations. Refuses, untouched, a store from a newer version. */
Store *store_open(const char *path, GError **error);
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* For a thread that may read a great deal. Its long reads end when `wait` does, and take turns with other long reads,
 * which leaves processors for the short ones. NULL ends that. `wait` is borrowed. */
void store_limit_reads(const Wait *wait);

/* Between the batches of a long deletion: the lock is not fair, and other writes must get their turn. */
#define DELETE_PAUSE_S 0.005
enum { DAY_MS = 86400000 };

/* Frees any row that a function of this folder has returned. Accepts NULL. */
void row_free(void *members);

/* For the API: a row as an object of its members, and an array of rows likewise. A column that was NULL gives null.
 * NULL rows give NULL. */
json_t *row_to_json(const void *members);
json_t *rows_to_json(const GPtrArray *rows);

/* Holds the writer for this thread, so do nothing slow inside. Rolls back at the end of the scope unless committed;
 * transactions nest.
 *
 *     g_autoptr(Transaction) transaction = store_begin(store, error);
 *     return transaction && ... && store_commit(transaction, error); */
typedef struct Transaction Transaction;
Transaction *store_begin(Store *store, GError **error);
bool store_commit(Transaction *transaction, GError **error);
void store_end(Transaction *transaction);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Transaction, store_end)

/* Until the end of the scope, this thread's commits do not wait for the disk. They survive `kill -9`. A power cut may
 * undo them, newest first, until any later commit is flushed. So this is only for a write that nothing outside the
 * store relies on before then: never an acknowledged message, a step's intent, or the record of a disk, post or push.
 */
#define DEFER_FLUSH() \
    G_GNUC_UNUSED __attribute__((cleanup(store_restore_flush))) bool was_deferred_ = store_defer_flush()
bool store_defer_flush(void);
void store_restore_flush(const bool *was_deferred);

/* Other threads read only what is committed. So whatever tells another thread that there is something to read (a
 * signal, work_queue_add, a hook) goes through this, wherever a transaction may be open.
 *
 * Calls `notify` after this thread's outermost commit, with the store released; at once if no transaction is open;
 * and not at all if the transaction is rolled back. `key` is copied, and may be NULL. */
void store_after_commit(Store *store, void (*notify)(void *data, const char *key), void *data, const char *key);
struct WorkQueue;
void store_queue_after_commit(Store *store, struct WorkQueue *queue, const char *key);
