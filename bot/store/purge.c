#include "bot/store/purge.h"

#include "base/error.h"
#include "bot/store/facts.h"
#include "bot/store/files.h"
#include "bot/store/internal.h"
#include "bot/store/messages.h"
#include "bot/store/search.h"
#include "bot/store/sql.h"

#define SWEEP_FACT "files_need_sweep"

ROW_TYPE(idle_row, IdleThread, COLUMN(IdleThread, id), COLUMN(IdleThread, updated_ms));

#define HAS_NO_WORK \
    " surface != 'deleted' AND id NOT IN (SELECT thread FROM turns WHERE outcome IS NULL)" \
    " AND id NOT IN (SELECT thread FROM messages WHERE " MESSAGE_IS_WAITING ")" \
    " AND id NOT IN (SELECT thread FROM receipts WHERE state IN ('pushed', 'due', 'queued'))" \
    " AND NOT EXISTS (SELECT 1 FROM slack_events e WHERE e.address = threads.address AND state != 'done')"
#define IS_IDLE \
    HAS_NO_WORK " AND id NOT IN (SELECT thread FROM posts WHERE surface = 'slack' AND delivered_ms IS NULL)" \
                " AND id NOT IN (SELECT thread FROM pulls WHERE NOT settled)"
#define HAS_NO_DISK " NOT EXISTS (SELECT 1 FROM disks WHERE state != 'deleted' AND workspace = " ITS_WORKSPACE ")"
#define ITS_WORKSPACE "(SELECT w.id FROM workspaces w JOIN threads t ON t.workspace = w.name WHERE t.id = ?1)"
#define ITS_ADDRESS "(SELECT address FROM threads WHERE id = ?1 AND surface = 'slack')"

GPtrArray *purge_list_idle(Store *store, int64_t before_ms, IdleThread after, GError **error)
{
    return store_all(store, &idle_row, error,
                     "SELECT id, updated_ms FROM threads WHERE updated_ms < ? AND (updated_ms, id) > (?, ?) AND" IS_IDLE
                     " ORDER BY updated_ms, id LIMIT ?",
                     sql_int(before_ms), sql_int(after.updated_ms), sql_int(after.id), sql_int(DELETE_BATCH));
}

bool purge_find_work(Store *store, int64_t thread, bool *found, GError **error)
{
    return store_exists(store, found, error,
                        "SELECT 1 FROM overlays WHERE thread = ?1 AND changes != '{}'"
                        " UNION ALL SELECT 1 FROM offered_work WHERE workspace = " ITS_WORKSPACE
                        " UNION ALL SELECT 1 FROM stranded_disks WHERE may_hold_work AND workspace = " ITS_WORKSPACE,
                        sql_int(thread));
}

/* The other surfaces read posts from the store. */
bool purge_told_ms(Store *store, int64_t thread, const char *key, int64_t *told_ms, GError **error)
{
    return store_int(store, told_ms, error,
                     "SELECT iif(surface = 'slack', delivered_ms, created_ms) AS value FROM posts"
                     " WHERE thread = ? AND key = ? AND delivery ->> 'refusal' IS NULL",
                     sql_int(thread), sql_text(key));
}

/* Each statement takes the thread's id. */
static bool run_each(Store *store, const char *const *statements, int64_t thread, GError **error)
{
    for (; *statements; statements++)
        if (!store_query_none(store, *statements, SQL_VALUES(sql_int(thread)), error))
            return false;
    return true;
}

static const char *const detaching[] = {
    "DELETE FROM slack_revisions WHERE address = " ITS_ADDRESS,
    "DELETE FROM slack_restored_requests WHERE address = " ITS_ADDRESS,
    "UPDATE stranded_disks SET may_hold_work = 0 WHERE workspace = " ITS_WORKSPACE,
    "UPDATE pulls SET settled = 1 WHERE thread = ?1",
    "UPDATE threads SET surface = 'deleted', address = id, opening_address = NULL WHERE id = ?1",
    NULL,
};

static bool note_its_files(Store *store, int64_t thread, GError **error)
{
    return store_exec(
        store, error,
        "REPLACE INTO removed_files SELECT atom, ?2 FROM (SELECT files AS list FROM messages WHERE thread = ?1"
        " UNION ALL SELECT files FROM posts WHERE thread = ?1"
        " UNION ALL SELECT files FROM pictures WHERE thread = ?1"
        " UNION ALL SELECT changes FROM overlays WHERE thread = ?1"
        " UNION ALL SELECT json_array(pack) FROM workflow_approvals WHERE thread = ?1 AND pack NOT NULL"
        " UNION ALL SELECT result -> 'images' FROM steps WHERE json_valid(result)"
        "  AND turn IN (SELECT id FROM turns WHERE thread = ?1)), json_tree(list) WHERE length(atom) = 64",
        sql_int(thread), sql_int(now_ms()));
}

/* `events` deals with Slack's events, which are found by the address. Afterwards a reply there is for Thimble only if
 * it says so. */
static bool detach(Store *store, int64_t thread, const char *events, GError **error)
{
    return run_each(store, (const char *const[]){events, NULL}, thread, error) &&
           note_its_files(store, thread, error) && run_each(store, detaching, thread, error) &&
           fact_set_switch(store, SWEEP_FACT, true, error);
}

bool purge_detach(Store *store, IdleThread thread, bool *detached, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(store, error);
    if (!transaction ||
        !store_exists(store, detached, error,
                      "SELECT 1 FROM threads WHERE id = ?1 AND updated_ms = ?2 AND" IS_IDLE " AND" HAS_NO_DISK,
                      sql_int(thread.id), sql_int(thread.updated_ms)))
        return false;
    return !*detached || (detach(store, thread.id, "DELETE FROM slack_events WHERE address = " ITS_ADDRESS, error) &&
                          store_commit(transaction, error));
}

/* Its events may be recent enough for catching up to find them again, so their keys stay. */
bool purge_detach_now(Store *store, int64_t thread, bool *detached, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(store, error);
    if (!transaction ||
        !store_exists(store, detached, error, "SELECT 1 FROM threads WHERE id = ?1 AND" HAS_NO_WORK " AND" HAS_NO_DISK,
                      sql_int(thread)))
        return false;
    return !*detached ||
           (detach(store, thread,
                   "UPDATE slack_events SET verdict = 'app', payload = NULL WHERE address = " ITS_ADDRESS, error) &&
            store_exec(store, error, "UPDATE history SET subject = '', detail = NULL, reason = NULL WHERE thread = ?",
                       sql_int(thread)) &&
            store_commit(transaction, error));
}

ROW_TYPE(holdings_row, ThreadHoldings, COLUMN(ThreadHoldings, messages), COLUMN(ThreadHoldings, posts),
         COLUMN(ThreadHoldings, files), COLUMN(ThreadHoldings, disk), COLUMN(ThreadHoldings, busy));

ThreadHoldings *purge_count_holdings(Store *store, int64_t thread, GError **error)
{
    ThreadHoldings *holdings = NULL;
    bool read = store_one(store, &holdings_row, &holdings, error,
                          "SELECT (SELECT count(*) FROM messages WHERE thread = ?1 AND kind != 'note') AS messages,"
                          " (SELECT count(*) FROM posts WHERE thread = ?1) AS posts,"
                          " (SELECT count(*) FROM (SELECT files FROM messages WHERE thread = ?1"
                          "  UNION ALL SELECT files FROM posts WHERE thread = ?1), json_each(files)) AS files,"
                          " NOT" HAS_NO_DISK " AS disk,"
                          " NOT EXISTS (SELECT 1 FROM threads WHERE id = ?1 AND" HAS_NO_WORK ") AS busy",
                          sql_int(thread));
    return read ? holdings : NULL;
}

GArray *purge_list_detached(Store *store, GError **error)
{
    return store_ints(store, error, "SELECT id AS value FROM threads WHERE surface = 'deleted'");
}

/* The tables that grow with a thread, each before those that it refers to. */
#define BATCH_OF(table, key, which) \
    "DELETE FROM " table " WHERE (" key ") IN (SELECT " key " FROM " table " WHERE " which " LIMIT ?2) RETURNING 1"
static const char *const batches[] = {
    BATCH_OF("transcript", "id", "thread = ?1"),
    BATCH_OF("steps", "id", "turn IN (SELECT id FROM turns WHERE thread = ?1)"),
    BATCH_OF("turns", "id", "thread = ?1"),
    BATCH_OF("messages", "id", "thread = ?1"),
    BATCH_OF("posts", "id", "thread = ?1"),
    BATCH_OF("usage", "id", "thread = ?1"),
    BATCH_OF("pushed_commits", "thread, mirror, id", "thread = ?1"),
};

/* The tables that are not named here follow by ON DELETE. */
static const char *const the_rest[] = {
    "DELETE FROM pull_events WHERE pull IN (SELECT id FROM pulls WHERE thread = ?1)",
    "DELETE FROM pull_rounds WHERE pull IN (SELECT id FROM pulls WHERE thread = ?1)",
    "DELETE FROM pulls WHERE thread = ?1",
    "DELETE FROM receipts WHERE thread = ?1",
    "DELETE FROM templates_shown WHERE thread = ?1",
    "DELETE FROM branches WHERE thread = ?1",
    "DELETE FROM workflow_approvals WHERE thread = ?1",
    "DELETE FROM written_files WHERE thread = ?1",
    "DELETE FROM overlays WHERE thread = ?1",
    "DELETE FROM scratch_sandboxes WHERE thread = ?1",
    "DELETE FROM python_kernels WHERE thread = ?1",
    "DELETE FROM skill_loads WHERE thread = ?1",
    "DELETE FROM skills WHERE thread = ?1 AND state = 'draft'",
    "UPDATE skills SET thread = NULL WHERE thread = ?1",
    "DELETE FROM workspaces WHERE name = (SELECT workspace FROM threads WHERE id = ?1)",
    "DELETE FROM threads WHERE id = ?1",
    NULL,
};

bool purge_delete_rows(Store *store, int64_t thread, Wait wait, GError **error)
{
    const SqlValue *values = SQL_VALUES(sql_int(thread), sql_int(DELETE_BATCH));
    for (size_t i = 0; i < G_N_ELEMENTS(batches); i++)
        for (bool more = true; more;)
            if (!store_query_exists(store, &more, batches[i], values, error) ||
                (more && !wait_sleep(DELETE_PAUSE_S, wait, error)))
                return false;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    return transaction && run_each(store, the_rest, thread, error) && store_commit(transaction, error);
}

/* The search is a read, since it goes through the whole table. */
bool purge_stray_events(Store *store, int64_t before_ms, Wait wait, GError **error)
{
    for (int64_t last = 0;;) {
        g_autoptr(GArray) ids =
            store_ints(store, error,
                       "SELECT id AS value FROM slack_events e WHERE id > ? AND received_ms < ? AND state = 'done'"
                       " AND notice_address IS NULL AND NOT EXISTS (SELECT 1 FROM threads"
                       " WHERE surface = 'slack' AND address = e.address) ORDER BY id LIMIT ?",
                       sql_int(last), sql_int(before_ms), sql_int(DELETE_BATCH));
        if (!ids || ids->len == 0)
            return ids != NULL;
        g_autoptr(Transaction) transaction = store_begin(store, error);
        for (guint i = 0; transaction && i < ids->len; i++) {
            last = g_array_index(ids, int64_t, i);
            if (!store_exec(store, error, "DELETE FROM slack_events WHERE id = ?", sql_int(last)))
                return false;
        }
        if (!transaction || !store_commit(transaction, error))
            return false;
        g_clear_pointer(&transaction, store_end);
        if (!wait_sleep(DELETE_PAUSE_S, wait, error))
            return false;
    }
}

#define PROMPTS_IN_USE "SELECT item ->> 'prompt' FROM transcript WHERE role = 'start'"

/* The search is a read. Only the conversations that began meanwhile are searched with the writer held. */
static bool delete_unused_prompts(Store *store, GError **error)
{
    int64_t searched = 0;
    if (!store_int(store, &searched, error, "SELECT max(id) AS value FROM transcript"))
        return false;
    g_auto(GStrv) unused =
        store_texts(store, error, "SELECT id AS value FROM prompts WHERE id NOT IN (" PROMPTS_IN_USE ")");
    for (char **id = unused; unused && *id; id++)
        if (!store_exec(store, error,
                        "DELETE FROM prompts WHERE id = ? AND id NOT IN (" PROMPTS_IN_USE " AND transcript.id > ?)",
                        sql_text(*id), sql_int(searched)))
            return false;
    return unused != NULL;
}

bool purge_unreferenced(Store *store, Wait wait, GError **error)
{
    bool is_needed, is_complete;
    if (!fact_get_switch(store, SWEEP_FACT, &is_needed, error))
        return false;
    return !is_needed || (delete_unused_prompts(store, error) && files_sweep(store, &is_complete, wait, error) &&
                          fact_set_switch(store, SWEEP_FACT, !is_complete, error));
}

bool purge_erase(Store *store, Wait wait, GError **error)
{
    bool has_files = false, is_complete = false;
    if (!store_exists(store, &has_files, error, "SELECT 1 FROM removed_files LIMIT 1") ||
        (has_files && !files_sweep(store, &is_complete, wait, error)) || !search_erase_deleted(store, wait, error) ||
        !store_empty_log(store, error) ||
        !store_exists(store, &has_files, error, "SELECT 1 FROM removed_files LIMIT 1"))
        return false;
    return !has_files || fail(error, ERROR_UNAVAILABLE, "stored files cannot be deleted just now");
}
