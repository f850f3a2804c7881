#include "bot/store/threads.h"

#include "base/error.h"
#include "base/text.h"
#include "base/wait.h"
#include "bot/store/messages.h"
#include "bot/store/sql.h"

#define SCOPE_COLUMN(member) \
    { \
        "scope_" #member, offsetof(Thread, stored_scope.member), COLUMN_TYPE_OF(Scope, member), .nullable = true \
    }

ROW_TYPE(thread_row, Thread, COLUMN(Thread, id), COLUMN(Thread, surface), COLUMN(Thread, address),
         NULLABLE(Thread, channel), COLUMN(Thread, agent), COLUMN(Thread, requester), COLUMN(Thread, title),
         NULLABLE(Thread, link), COLUMN(Thread, coding), COLUMN(Thread, workspace_id), COLUMN(Thread, workspace_name),
         SCOPE_COLUMN(repos), SCOPE_COLUMN(write), SCOPE_COLUMN(on_forge), SCOPE_COLUMN(budget_micros));
ROW_TYPE(counts_row, ThreadCounts, COLUMN(ThreadCounts, threads), COLUMN(ThreadCounts, turns),
         COLUMN(ThreadCounts, running), COLUMN(ThreadCounts, waiting), COLUMN(ThreadCounts, undelivered));

#define SELECT_THREAD \
    "SELECT *, workspace AS workspace_name," \
    " (SELECT id FROM workspaces WHERE name = threads.workspace) AS workspace_id FROM threads"
#define WITH_WORK "SELECT thread AS value FROM turns WHERE outcome IS NULL UNION SELECT thread FROM messages WHERE "

static GPtrArray *with_workspaces(GPtrArray *threads)
{
    for (guint i = 0; threads && i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        thread->workspace = (WorkspaceRef){.id = thread->workspace_id, .owner = OWNER_THREAD, .thread = thread->id};
        g_strlcpy(thread->workspace.name, thread->workspace_name, sizeof thread->workspace.name);
        g_strlcpy(thread->workspace.agent, thread->agent, sizeof thread->workspace.agent);
        thread->scope = thread->stored_scope.repos ? &thread->stored_scope : NULL;
    }
    return threads;
}

static Thread *take_first(GPtrArray *taken, GError **error)
{
    g_autoptr(GPtrArray) threads = with_workspaces(taken);
    if (threads && threads->len == 0)
        return or_null(fail(error, ERROR_NOT_FOUND, "there is no such thread"));
    return threads ? g_ptr_array_steal_index(threads, 0) : NULL;
}

Thread *thread_get(Store *store, int64_t id, GError **error)
{
    return take_first(store_all(store, &thread_row, error, SELECT_THREAD " WHERE id = ?", sql_int(id)), error);
}

Thread *thread_find(Store *store, const char *surface, const char *address, GError **error)
{
    return take_first(store_all(store, &thread_row, error, SELECT_THREAD " WHERE id = " THREAD_ID_AT("?1", "?2"),
                                sql_text(surface), sql_text(address)),
                      error);
}

Thread *thread_find_by_name(Store *store, const char *name, GError **error)
{
    return take_first(store_all(store, &thread_row, error,
                                SELECT_THREAD " WHERE id = ?1 UNION ALL " SELECT_THREAD
                                              " WHERE surface IN ('terminal', 'playground', 'slack') AND address = ?1",
                                sql_text(name)),
                      error);
}

Thread *thread_create(Store *store, const Thread *fields, GError **error)
{
    g_autofree char *workspace = text_random_hex(8);
    const Scope *scope = fields->scope ?: &(Scope){0};
    if (fields->scope && !json_is_array(scope->repos))
        return or_null(fail(error, ERROR_INVALID, "a thread's scope must list its repositories"));
    bool stored = store_exec(store, error,
                             "INSERT INTO threads (surface, address, channel, agent, requester, title, link, workspace,"
                             " coding, created_ms, updated_ms, scope_repos, scope_write, scope_on_forge,"
                             " scope_budget_micros) SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, ?10, ?10, ?, ?, ?, ?"
                             " WHERE NOT EXISTS " THREAD_ID_AT("?1", "?2"),
                             sql_text(fields->surface), sql_text(fields->address), sql_text(fields->channel),
                             sql_text(fields->agent), sql_text(fields->requester), sql_text(fields->title),
                             sql_text(fields->link), sql_text(workspace), sql_int(fields->coding), sql_int(now_ms()),
                             sql_json(scope->repos), sql_int(scope->write), sql_int(scope->on_forge),
                             sql_int(scope->budget_micros));
    return stored ? thread_find(store, fields->surface, fields->address, error) : NULL;
}

/* Somebody may have replied before Thimble learnt where its post was, and so begun a thread at that address. They keep
 * it. This one gets a suffix, and its posts go to the same place. */
bool thread_place(Store *store, int64_t id, const char *address, const char *link, GError **error)
{
    return store_exec(
        store, error,
        "UPDATE threads SET opening_address = address, link = ifnull(link, ?3),"
        " address = iif(EXISTS " THREAD_ID_AT("'slack'", "?2") ", ?2 || ':' || id, ?2)"
                                                               " WHERE id = ?1 AND opening_address IS NULL",
        sql_int(id), sql_text(address), sql_text(link));
}

bool thread_set_title_from(Store *store, int64_t id, int64_t message, const char *title, GError **error)
{
    return store_exec(
        store, error,
        "UPDATE threads SET title = ?1 WHERE id = ?2 AND ?3 = (SELECT min(id) FROM messages WHERE thread = ?2)",
        sql_text(title), sql_int(id), sql_int(message));
}

bool thread_set_title(Store *store, int64_t id, const char *title, GError **error)
{
    return store_exec(store, error, "UPDATE threads SET title = ? WHERE id = ?", sql_text(title), sql_int(id));
}

bool thread_keep_to_forge(Store *store, int64_t id, const char *repo, GError **error)
{
    return store_exec(
        store, error,
        "UPDATE threads SET scope_repos = json_array(?), scope_write = 1, scope_on_forge = 1 WHERE id = ?",
        sql_text(repo), sql_int(id));
}

GArray *threads_with_work(Store *store, GError **error)
{
    return store_ints(store, error, WITH_WORK MESSAGE_AWAITS_TURN);
}

bool threads_count(Store *store, ThreadCounts *counts, GError **error)
{
    ThreadCounts *row = NULL;
    if (!store_one(store, &counts_row, &row, error,
                   "SELECT threads, turns,"
                   " (SELECT count(*) FROM turns WHERE outcome IS NULL) AS running,"
                   " (SELECT count(*) FROM messages WHERE " MESSAGE_IS_WAITING ") AS waiting,"
                   " (SELECT count(*) FROM posts WHERE delivered_ms IS NULL AND surface = 'slack') AS undelivered"
                   " FROM totals"))
        return false;
    *counts = *row;
    row_free(row);
    return true;
}
