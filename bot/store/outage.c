#include <errno.h>

#include "base/error.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "bot/store/internal.h"

#define RETRY_S 0.5
/* A few free pages must not pass for a disk with room. */
enum { PROBE_BYTES = 256 << 10, BRIEF_BUSY_TIMEOUT_MS = 10 };

static _Thread_local const Wait *patience;
static _Thread_local unsigned failures;

static bool is_full(sqlite3 *db)
{
    int code = sqlite3_errcode(db), errnum = sqlite3_system_errno(db);
    return code == SQLITE_FULL || sqlite3_extended_errcode(db) == SQLITE_IOERR_SHMSIZE ||
           ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && (errnum == ENOSPC || errnum == EDQUOT));
}

/* As when the kernel has made a failing disk read-only. A failed read is no outage: a write would not show its end. */
static bool refuses_writes(sqlite3 *db)
{
    int code = sqlite3_extended_errcode(db);
    return sqlite3_errcode(db) == SQLITE_READONLY || code == SQLITE_IOERR_WRITE || code == SQLITE_IOERR_FSYNC ||
           code == SQLITE_IOERR_TRUNCATE;
}

static GError *find_cause(sqlite3 *db)
{
    GError *cause = NULL;
    if (is_full(db)) {
        fail(&cause, ERROR_DISK_FULL,
             "the disk that holds Thimble's store is full" NEXT_STEP
             "The operator can free space in the state folder's file system.");
    } else if (sqlite3_errcode(db) == SQLITE_BUSY) {
        fail(&cause, ERROR_UNAVAILABLE,
             "another program has locked Thimble's store" NEXT_STEP
             "The operator can end the program that has service/thimble.db open.");
    } else if (refuses_writes(db)) {
        fail(&cause, ERROR_FAILED,
             "the disk that holds Thimble's store refuses writes (%s)" NEXT_STEP
             "The operator can check whether that file system is read-only or failing.",
             sqlite3_errmsg(db));
    }
    return cause;
}

bool outage_note(Store *store, GError **error)
{
    g_autoptr(GError) cause = find_cause(store->writer.db);
    if (!cause)
        return false;
    failures++;
    Outage *outage = &store->outage;
    if (!outage->cause) {
        outage->began_us = outage->probed_us = g_get_monotonic_time();
        log_error("nothing can be stored: %s. %s", cause->message, error_next_step(cause));
        /* A write waits with our own lock held, so a queue of them would wait for minutes. */
        sqlite3_busy_timeout(store->writer.db, BRIEF_BUSY_TIMEOUT_MS);
        if (outage->began)
            outage->began(outage->began_data);
    }
    g_clear_error(&outage->cause);
    outage->cause = g_error_copy(cause);
    fail_take(error, &cause);
    return true;
}

bool outage_wait_to_retry(void)
{
    if (!patience || !wait_sleep(RETRY_S, *patience, NULL))
        return false;
    failures--;
    return true;
}

static void end_outage(Store *store)
{
    Outage *outage = &store->outage;
    g_clear_error(&outage->past);
    outage->past = g_steal_pointer(&outage->cause);
    outage->past_s = (g_get_monotonic_time() - outage->began_us) / G_USEC_PER_SEC;
    sqlite3_busy_timeout(store->writer.db, STORE_BUSY_TIMEOUT_MS);
    g_autofree char *lasted = text_duration(outage->past_s);
    log_warn("the store can be written again, after %s", lasted);
}

/* A script, since that is never patient. */
static void probe(Store *store)
{
    g_autofree char *sql = g_strdup_printf("REPLACE INTO facts VALUES ('probe', json_quote(hex(zeroblob(%d))));"
                                           "DELETE FROM facts WHERE name = 'probe'",
                                           PROBE_BYTES / 2);
    store->outage.probed_us = g_get_monotonic_time();
    if (store_script(store, sql, NULL))
        end_outage(store);
}

bool store_check_writable(Store *store, GError **error)
{
    HOLD(&store->lock);
    Outage *outage = &store->outage;
    if (outage->cause && (double)(g_get_monotonic_time() - outage->probed_us) >= RETRY_S * G_USEC_PER_SEC)
        probe(store);
    if (outage->cause)
        g_propagate_error(error, g_error_copy(outage->cause));
    return !outage->cause;
}

bool store_await_writable(Store *store, Wait wait)
{
    while (!store_check_writable(store, NULL))
        if (!wait_sleep(RETRY_S, wait, NULL))
            return false;
    return true;
}

void store_watch_outages(Store *store, void (*began)(void *data), void *data)
{
    HOLD(&store->lock);
    store->outage.began = began;
    store->outage.began_data = data;
}

GError *store_take_past_outage(Store *store, int64_t *seconds)
{
    HOLD(&store->lock);
    *seconds = store->outage.past_s;
    return g_steal_pointer(&store->outage.past);
}

void store_be_patient(const Wait *wait)
{
    patience = wait;
}

unsigned store_outage_failures(void)
{
    return failures;
}
