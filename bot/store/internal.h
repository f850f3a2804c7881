/* What the files of the store share. */
#pragma once
#include <pthread.h>
#include <sqlite3.h>

#include "bot/store/outage.h"

enum { STORE_BUSY_TIMEOUT_MS = 2000 };

typedef struct {
    GError *cause; /* NULL while the store can be written */
    int64_t began_us, probed_us;
    GError *past;
    int64_t past_s;
} Outage;

struct Store {
    char *folder;
    sqlite3 *db;
    pthread_mutex_t lock;   /* recursive: held for a whole transaction */
    GHashTable *statements; /* by the address of their literal */
    unsigned depth;
    const void *_Atomic writing_thread; /* which has a transaction open */
    GArray *notifications;              /* for after its commit */
    Outage outage;
};

/* Takes each row of a result. It is first called with no statement, to forget the rows of a try that failed. */
typedef bool (*RowReader)(sqlite3_stmt *statement, void *data, GError **error);
bool store_run(Store *store, const char *sql, const SqlValue *values, RowReader reader, void *data, GError **error);

/* Under the lock, after SQLite has failed. False if that was no outage; otherwise it sets the error. */
bool outage_note(Store *store, GError **error);

/* After a statement that outage_note counted, outside the lock: whether to run it again. It has paused by then. */
bool outage_wait_to_retry(void);
