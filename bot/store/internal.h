/* What the files of the store share. */
#pragma once
#include <pthread.h>
#include <sqlite3.h>

#include "bot/store/outage.h"
#include "bot/store/sql.h"

#define FILES_FOLDER "files"
enum { STORE_BUSY_TIMEOUT_MS = 2000, FILE_ID_LENGTH = 64 };

typedef struct {
    GError *cause; /* NULL while the store can be written */
    int64_t began_us, probed_us;
    GError *past;
    int64_t past_s;
    void (*began)(void *data);
    void *began_data;
} Outage;

/* One SQLite connection. One thread at a time may use it. */
typedef struct {
    sqlite3 *db;
    GHashTable *statements; /* by the address of their literal */
} Database;

typedef struct Readers Readers;

typedef struct {
    pthread_mutex_t lock;
    char *path;
    GPtrArray *keys; /* the file's lines; NULL while there is no file */
} StoreKey;

struct Store {
    char *path, *folder;
    int64_t opened_ms;
    StoreKey key;
    pthread_mutex_t files_lock; /* so that a file is not deleted just as it is added again */
    Readers *readers;           /* NULL until the store has been migrated */
    Database writer;
    pthread_mutex_t lock; /* guards the writer and what follows; recursive, and held for a whole transaction */
    unsigned depth;
    bool defers_flush;                  /* how the writer is set now */
    const void *_Atomic writing_thread; /* which has a transaction open */
    GArray *notifications;              /* for after its commit */
    Outage outage;
};

/* Takes each row of a result. It is first called with no statement, to forget the rows of a try that failed. */
typedef bool (*RowReader)(sqlite3_stmt *statement, void *data, GError **error);
bool store_run(Store *store, const char *sql, const SqlValue *values, RowReader reader, void *data, GError **error);

typedef struct {
    const char *sql;
    const SqlValue *values;
    RowReader reader; /* optional */
    void *data;
} Query;

/* Opening and running return SQLite's result code. Close the database even if opening it failed. */
int database_open(Database *database, const char *path, int flags);
void database_close(Database *database);
/* Sets `error` only along with SQLITE_ABORT: the values did not fit the statement, or the RowReader failed. */
int database_run(Database *database, const Query *query, GError **error);

/* Folds the write-ahead log into the store and truncates it, since it holds pages as they were before a deletion. */
bool store_empty_log(Store *store, GError **error);

Readers *readers_new(const char *path, GError **error);
void readers_free(Readers *readers);

typedef enum { READ_DONE, READ_FAILED, READ_NEEDS_WRITER } ReadResult;
ReadResult readers_run(Readers *readers, const Query *query, GError **error);

/* Under the lock, after SQLite has failed. False if that was no outage; otherwise it sets the error. */
bool outage_note(Store *store, GError **error);

/* After a statement that outage_note counted, outside the lock: whether to run it again. It has paused by then. */
bool outage_wait_to_retry(void);
