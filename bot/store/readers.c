/* The read-only connections. A read never waits for one: it takes an idle connection or opens another. Only a read
 * that proves long waits, for one of a few places, so that long reads leave processors for everything else. */
#include <malloc.h>
#include <sched.h>

#include "base/error.h"
#include "base/lock.h"
#include "base/work_queue.h"
#include "bot/store/internal.h"

#define CLOSE_AFTER_S 3.0
/* The steps are those of SQLite's virtual machine: a read is long after some milliseconds. */
enum { STEPS_PER_CHECK = 2000, LONG_AFTER_CHECKS = 25 };

typedef struct {
    Database database;
    int64_t used_us;
} Reader;

struct Readers {
    char *path;
    WorkQueue *closer;
    pthread_mutex_t lock;
    GQueue idle; /* of Reader, the most recently used first */
    bool closing_is_due;
    unsigned free_places;
    pthread_cond_t place_freed;
};

typedef struct {
    Readers *readers;
    unsigned checks;
    bool has_place;
} Read;

static _Thread_local const Wait *limit;

void store_limit_reads(const Wait *wait)
{
    limit = wait;
}

static void reader_free(void *reader)
{
    database_close(&((Reader *)reader)->database);
    g_free(reader);
}

/* Returns NULL if none has been idle for long enough, and then sets when to look again. */
static Reader *take_stale(Readers *readers, double *again_s)
{
    HOLD(&readers->lock);
    const Reader *oldest = g_queue_peek_tail(&readers->idle);
    double idle_s = oldest ? (double)(g_get_monotonic_time() - oldest->used_us) / G_USEC_PER_SEC : 0;
    readers->closing_is_due = oldest != NULL;
    *again_s = oldest ? CLOSE_AFTER_S : WORK_DONE;
    return idle_s >= CLOSE_AFTER_S ? g_queue_pop_tail(&readers->idle) : NULL;
}

static double close_stale(void *readers, const WorkItem *item G_GNUC_UNUSED)
{
    double again_s;
    for (Reader *reader; (reader = take_stale(readers, &again_s));)
        reader_free(reader);
    /* No reader is left, so the service is idle. Threads that have ended leave free memory in their arenas. */
    if (again_s < 0)
        malloc_trim(0);
    return again_s;
}

Readers *readers_new(const char *path, GError **error)
{
    Readers *readers = g_new(Readers, 1);
    *readers = (Readers){.path = g_strdup(path),
                         .closer = work_queue_new(&(WorkQueueOptions){.work = close_stale, .data = readers}),
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .free_places = MAX(g_get_num_processors() / 2, 1),
                         .place_freed = PTHREAD_COND_INITIALIZER};
    if (!work_queue_start(readers->closer, error))
        g_clear_pointer(&readers, readers_free);
    return readers;
}

void readers_free(Readers *readers)
{
    if (!readers)
        return;
    work_queue_free(readers->closer);
    g_queue_clear_full(&readers->idle, reader_free);
    g_free(readers->path);
    g_free(readers);
}

static Reader *take_idle(Readers *readers)
{
    HOLD(&readers->lock);
    return g_queue_pop_head(&readers->idle);
}

/* The cache is small, since every commit empties it anyway. */
static Reader *open_reader(const Readers *readers)
{
    Reader *reader = g_new0(Reader, 1);
    if (database_open(&reader->database, readers->path, SQLITE_OPEN_READONLY) != SQLITE_OK ||
        sqlite3_exec(reader->database.db, "PRAGMA cache_size = -256", NULL, NULL, NULL) != SQLITE_OK)
        g_clear_pointer(&reader, reader_free);
    return reader;
}

static void give_back(const Read *read, Reader *reader)
{
    Readers *readers = read->readers;
    HOLD(&readers->lock);
    reader->used_us = g_get_monotonic_time();
    g_queue_push_head(&readers->idle, reader);
    if (!readers->closing_is_due)
        work_queue_add_after(readers->closer, "close", CLOSE_AFTER_S);
    readers->closing_is_due = true;
    if (read->has_place) {
        readers->free_places++;
        pthread_cond_broadcast(&readers->place_freed);
    }
}

static bool take_place(Read *read)
{
    Readers *readers = read->readers;
    HOLD(&readers->lock);
    while (readers->free_places == 0)
        if (!wait_condition(&readers->place_freed, &readers->lock, *limit, NULL))
            return false;
    readers->free_places--;
    return read->has_place = true;
}

static int should_interrupt(void *data)
{
    Read *read = data;
    if (++read->checks < LONG_AFTER_CHECKS)
        return false;
    /* A thread that wakes on this processor would otherwise wait out the time slice. */
    sched_yield();
    return !wait_check(*limit, NULL) || !(read->has_place || take_place(read));
}

/* A WITH that turns out to write, or trouble with the files, which the writer reports as an outage. */
static bool needs_writer(int code)
{
    return code == SQLITE_READONLY || code == SQLITE_BUSY || code == SQLITE_CANTOPEN || code == SQLITE_IOERR ||
           code == SQLITE_FULL;
}

ReadResult readers_run(Readers *readers, const Query *query, GError **error)
{
    Reader *reader = take_idle(readers) ?: open_reader(readers);
    if (!reader)
        return READ_NEEDS_WRITER;
    Read read = {.readers = readers};
    sqlite3 *db = reader->database.db;
    sqlite3_progress_handler(db, STEPS_PER_CHECK, limit ? should_interrupt : NULL, &read);
    int code = database_run(&reader->database, query, error);
    ReadResult result = code == SQLITE_OK ? READ_DONE : needs_writer(code) ? READ_NEEDS_WRITER : READ_FAILED;
    if (result == READ_FAILED && code != SQLITE_ABORT && (code != SQLITE_INTERRUPT || wait_check(*limit, error)))
        fail(error, ERROR_FAILED, "the store: %s", sqlite3_errmsg(db));
    give_back(&read, reader);
    return result;
}
