#include "bot/store/snapshot.h"

#include "base/error.h"
#include "bot/store/internal.h"

enum { STEPS_BETWEEN_CHECKS = 100000 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

static int is_over(void *wait)
{
    return !wait_check(*(const Wait *)wait, NULL);
}

static bool explain(sqlite3 *db, Wait wait, GError **error)
{
    int code = sqlite3_errcode(db);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return fail(error, ERROR_INVALID, "the store is damaged: %s", sqlite3_errmsg(db));
    if (code == SQLITE_ERROR && g_str_has_prefix(sqlite3_errmsg(db), "no such table"))
        return fail(error, ERROR_INVALID, "the store is incomplete: %s", sqlite3_errmsg(db));
    return wait_check(wait, error) &&
           fail(error, code == SQLITE_FULL ? ERROR_DISK_FULL : ERROR_FAILED, "%s", sqlite3_errmsg(db));
}

char *store_peek(const char *path, const char *sql, const char *parameter, Wait wait, GError **error)
{
    g_autoptr(sqlite3) db = NULL;
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL) != SQLITE_OK)
        return or_null(explain(db, wait, error));
    sqlite3_busy_timeout(db, STORE_BUSY_TIMEOUT_MS);
    sqlite3_progress_handler(db, STEPS_BETWEEN_CHECKS, is_over, &wait);
    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
        return or_null(explain(db, wait, error));
    if (parameter)
        sqlite3_bind_text(statement, 1, parameter, -1, SQLITE_STATIC);
    int code = sqlite3_step(statement);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        return or_null(explain(db, wait, error));
    return g_strdup(code == SQLITE_ROW ? (const char *)sqlite3_column_text(statement, 0) : "");
}

bool store_snapshot(const char *from, const char *to, Wait wait, GError **error)
{
    g_autofree char *done = store_peek(from, "VACUUM INTO ?", to, wait, error);
    return done || fail_prefix(error, "copying %s", from);
}

bool store_verify(const char *path, Wait wait, GError **error)
{
    g_autofree char *verdict = store_peek(path, "PRAGMA integrity_check(1)", NULL, wait, error);
    return verdict && (g_str_equal(verdict, "ok") || fail(error, ERROR_INVALID, "the store is damaged: %s", verdict));
}
