#include "bot/store/thread_view.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/store/posts.h"
#include "bot/store/search.h"
#include "bot/store/sql.h"

enum { MAX_LIST_WEIGHT = 32 << 20, ROWS_PER_READ = 16 };

typedef struct {
    int64_t id, coding, created_ms, updated_ms;
    char *surface, *address, *channel, *agent, *requester, *requester_name, *title, *link, *workspace;
    json_t *repos;
} ThreadView;
ROW_TYPE(thread_view, ThreadView, COLUMN(ThreadView, id), COLUMN(ThreadView, surface), COLUMN(ThreadView, address),
         NULLABLE(ThreadView, channel), COLUMN(ThreadView, agent), COLUMN(ThreadView, requester),
         COLUMN(ThreadView, title), NULLABLE(ThreadView, link), COLUMN(ThreadView, workspace),
         COLUMN(ThreadView, coding), COLUMN(ThreadView, created_ms), COLUMN(ThreadView, updated_ms),
         NULLABLE(ThreadView, requester_name), COLUMN(ThreadView, repos));

typedef struct {
    int64_t id, turn, created_ms;
    char *kind, *state, *person, *name, *text;
    json_t *files;
} MessageView;
ROW_TYPE(message_view, MessageView, COLUMN(MessageView, id), COLUMN(MessageView, kind), COLUMN(MessageView, state),
         NULLABLE(MessageView, turn), NULLABLE(MessageView, person), NULLABLE(MessageView, name),
         COLUMN(MessageView, text), NULLABLE(MessageView, files), COLUMN(MessageView, created_ms));

typedef struct {
    int64_t id, turn, started_ms, ended_ms;
    char *key, *tool;
    json_t *args, *result;
} StepView;
ROW_TYPE(step_view, StepView, COLUMN(StepView, id), COLUMN(StepView, turn), COLUMN(StepView, key),
         COLUMN(StepView, tool), COLUMN(StepView, args), NULLABLE(StepView, result), COLUMN(StepView, started_ms),
         NULLABLE(StepView, ended_ms));
ROW_TYPE(post_view, PostRow, COLUMN(PostRow, id), COLUMN(PostRow, key), COLUMN(PostRow, text), NULLABLE(PostRow, files),
         NULLABLE(PostRow, buttons), NULLABLE(PostRow, record), COLUMN(PostRow, created_ms));

typedef struct {
    int64_t number;
    char *repo, *url, *state;
} PullView;
ROW_TYPE(pull_view, PullView, COLUMN(PullView, repo), COLUMN(PullView, number), COLUMN(PullView, url),
         COLUMN(PullView, state));

typedef struct {
    char *repo, *commit_id, *outcome;
    bool is_stale;
} ReceiptView;
ROW_TYPE(receipt_view, ReceiptView, COLUMN(ReceiptView, repo), COLUMN(ReceiptView, commit_id),
         NULLABLE(ReceiptView, outcome), COLUMN(ReceiptView, is_stale));

#define SELECT_FROM \
    "SELECT threads.*, ifnull((SELECT name FROM names WHERE id = requester)," \
    " (SELECT name FROM messages WHERE thread = threads.id AND person = requester LIMIT 1)) AS requester_name," \
    " (SELECT json_group_array(repo) FROM thread_reads WHERE thread = threads.id) AS repos FROM "
#define SELECT_THREAD SELECT_FROM "threads WHERE "
#define LATEST(condition) \
    SELECT_THREAD condition " AND (updated_ms, id) < (?2, ?3) ORDER BY updated_ms DESC, id DESC LIMIT ?5"
#define SEARCHED(condition) \
    SELECT_FROM "thread_search s CROSS JOIN threads ON id = s.rowid WHERE s.rowid < ifnull(nullif(?3, 0), 1 << 62)" \
                " AND requester = ifnull(?1, requester) AND " condition " ORDER BY s.rowid DESC LIMIT ?5"
#define EVENT_PAGE(time) " AND " time " < ?2 AND e.id < ?3 AND e.id > ?5 ORDER BY e.id DESC LIMIT ?4"

typedef struct {
    const char *name;
    const RowType *type;
    const char *sql;
} EventList;

static const EventList event_lists[] = {
    {"messages", &message_view,
     "SELECT * FROM messages AS e WHERE thread = ?1 AND kind != 'note'" EVENT_PAGE("created_ms")},
    {"steps", &step_view,
     "SELECT * FROM steps WHERE id IN (SELECT e.id FROM steps AS e JOIN turns ON turns.id = turn"
     " WHERE thread = ?1" EVENT_PAGE("e.started_ms") ") ORDER BY id DESC"},
    {"posts", &post_view,
     "SELECT * FROM posts AS e WHERE thread = ?1 AND key NOT LIKE '" POST_PRIVATE
     "%' AND NOT " POST_IS_WITHDRAWN EVENT_PAGE("created_ms")},
};

json_t *thread_view_list(Store *store, const ThreadQuery *query, GError **error)
{
    g_auto(Search) search = {0};
    if (!search_parse(store, query->search, &search, error))
        return NULL;
    const char *sql = search.match        ? SEARCHED("words MATCH ?4")
                      : search.short_text ? SEARCHED(SEARCH_HOLDS_SHORT("?4"))
                      : query->requester  ? LATEST("requester = ?1")
                                          : LATEST("1");
    const SqlValue *values =
        SQL_VALUES(sql_text(query->requester), sql_int(query->before_ms), sql_int(query->before_id),
                   sql_text(search.match ?: search.short_text), sql_int(query->limit));
    g_autoptr(GPtrArray) rows = store_query_all(store, &thread_view, sql, values, error);
    return rows_to_json(rows);
}

/* A few rows at a time, so that no more than the weight allows is ever in memory. */
static json_t *read_events(Store *store, const EventList *list, int64_t thread, const EventRange *range, bool *cut,
                           GError **error)
{
    json_auto_t *events = json_array();
    size_t weight = 0;
    for (int64_t before_id = INT64_MAX;;) {
        int64_t wanted = MIN(ROWS_PER_READ, range->limit - (int64_t)json_array_size(events));
        g_autoptr(GPtrArray) rows =
            store_query_all(store, list->type, list->sql,
                            SQL_VALUES(sql_int(thread), sql_int(range->before_ms), sql_int(before_id), sql_int(wanted),
                                       sql_int(json_get_int(range->after, list->name, 0))),
                            error);
        for (guint i = 0; rows && i < rows->len && !(*cut = weight >= MAX_LIST_WEIGHT); i++) {
            json_t *event = row_to_json(rows->pdata[i]);
            weight += json_weight(event);
            before_id = json_get_int(event, "id", 0);
            json_array_append_new(events, event);
        }
        if (!rows || *cut || rows->len < ROWS_PER_READ)
            return rows ? json_steal(&events) : NULL;
    }
}

static bool add_results(Store *store, int64_t thread, json_t *view, GError **error)
{
    int64_t receipt_ms = 0;
    g_autoptr(GPtrArray) pulls =
        store_all(store, &pull_view, error, "SELECT * FROM pulls WHERE thread = ? ORDER BY id", sql_int(thread));
    g_autoptr(GPtrArray) receipts =
        pulls ? store_all(store, &receipt_view, error,
                          "SELECT repo, commit_id, iif(state = 'done', record ->> 'outcome', NULL) AS outcome,"
                          " stale_by NOT NULL AS is_stale, max(id) FROM receipts WHERE thread = ? AND state != "
                          "'dropped' GROUP BY repo",
                          sql_int(thread))
              : NULL;
    g_autoptr(GPtrArray) reviews =
        receipts ? store_all(store, &pull_view, error,
                             "SELECT repo, number, url, 'reviewed at ' || substr(commit_id, 1, 7) AS state FROM reviews"
                             " WHERE thread = ? AND is_posted ORDER BY turn",
                             sql_int(thread))
                 : NULL;
    if (!reviews || !store_int(store, &receipt_ms, error,
                               "SELECT sum(code_ms) AS value FROM receipt_results WHERE thread = ?", sql_int(thread)))
        return false;
    json_object_update_new(view, json_pack("{s:o, s:o, s:o, s:I}", "pulls", rows_to_json(pulls), "reviews",
                                           rows_to_json(reviews), "receipts", rows_to_json(receipts), "receipt_ms",
                                           (json_int_t)receipt_ms));
    return true;
}

json_t *thread_view_get(Store *store, int64_t thread, const EventRange *range, GError **error)
{
    g_autoptr(GPtrArray) rows = store_all(store, &thread_view, error, SELECT_THREAD "id = ?", sql_int(thread));
    if (!rows || rows->len == 0)
        return or_null(rows && fail(error, ERROR_NOT_FOUND, "there is no such thread"));
    json_auto_t *view = row_to_json(rows->pdata[0]);
    json_object_set_new(view, "cut", json_array());
    for (const EventList *list = event_lists; list < event_lists + G_N_ELEMENTS(event_lists); list++) {
        bool cut = false;
        if (json_object_set_new(view, list->name, read_events(store, list, thread, range, &cut, error)) < 0)
            return NULL;
        if (cut)
            json_array_append_new(json_object_get(view, "cut"), json_string(list->name));
    }
    return add_results(store, thread, view, error) ? json_steal(&view) : NULL;
}

bool thread_view_shows_file(Store *store, const char *requester, const char *file, bool *shown, GError **error)
{
    return store_exists(
        store, shown, error,
        "WITH own AS (SELECT id FROM threads WHERE requester = ?1) SELECT 1 FROM ("
        "SELECT files AS list FROM messages WHERE thread IN own UNION ALL SELECT files FROM posts WHERE thread IN own"
        " UNION ALL SELECT result -> 'images' FROM turns JOIN steps ON turn = turns.id WHERE thread IN own"
        " AND instr(result, ?2)), json_each(list) WHERE value ->> 'id' = ?2 LIMIT 1",
        sql_text(requester), sql_text(file));
}
