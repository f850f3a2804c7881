#include "bot/store/thread_view.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/store/posts.h"
#include "bot/store/sql.h"

enum { MAX_LIST_WEIGHT = 32 << 20, ROWS_PER_READ = 16 };

typedef struct {
    int64_t id, coding, created_ms, updated_ms;
    char *surface, *address, *channel, *agent, *requester, *requester_name, *title, *link, *workspace;
} ThreadView;
ROW_TYPE(thread_view, ThreadView, COLUMN(ThreadView, id), COLUMN(ThreadView, surface), COLUMN(ThreadView, address),
         NULLABLE(ThreadView, channel), COLUMN(ThreadView, agent), COLUMN(ThreadView, requester),
         COLUMN(ThreadView, title), NULLABLE(ThreadView, link), COLUMN(ThreadView, workspace),
         COLUMN(ThreadView, coding), COLUMN(ThreadView, created_ms), COLUMN(ThreadView, updated_ms),
         NULLABLE(ThreadView, requester_name));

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

#define SELECT_THREAD \
    "SELECT *, (SELECT name FROM messages WHERE thread = threads.id AND person = requester LIMIT 1)" \
    " AS requester_name FROM threads WHERE "
#define THREAD_PAGE " AND (updated_ms, id) < (?2, ?3) ORDER BY updated_ms DESC, id DESC LIMIT ?4"
#define EVENT_PAGE(time) " AND " time " < ?2 AND e.id < ?3 ORDER BY e.id DESC LIMIT ?4"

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

json_t *thread_view_list(Store *store, const char *requester, int64_t before_ms, int64_t before_id, int64_t limit,
                         GError **error)
{
    g_autoptr(GPtrArray) rows =
        store_query_all(store, &thread_view,
                        requester ? SELECT_THREAD "requester = ?1" THREAD_PAGE : SELECT_THREAD "?1 IS NULL" THREAD_PAGE,
                        SQL_VALUES(sql_text(requester), sql_int(before_ms), sql_int(before_id), sql_int(limit)), error);
    return rows_to_json(rows);
}

/* A few rows at a time, so that no more than the weight allows is ever in memory. */
static json_t *read_events(Store *store, const EventList *list, int64_t thread, int64_t before_ms, int64_t limit,
                           bool *cut, GError **error)
{
    json_auto_t *events = json_array();
    size_t weight = 0;
    for (int64_t before_id = INT64_MAX;;) {
        int64_t wanted = MIN(ROWS_PER_READ, limit - (int64_t)json_array_size(events));
        g_autoptr(GPtrArray) rows = store_query_all(
            store, list->type, list->sql,
            SQL_VALUES(sql_int(thread), sql_int(before_ms), sql_int(before_id), sql_int(wanted)), error);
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

json_t *thread_view_get(Store *store, int64_t thread, int64_t before_ms, int64_t limit, GError **error)
{
    g_autoptr(GPtrArray) rows = store_all(store, &thread_view, error, SELECT_THREAD "id = ?", sql_int(thread));
    if (!rows || rows->len == 0)
        return or_null(rows && fail(error, ERROR_NOT_FOUND, "there is no such thread"));
    json_auto_t *view = row_to_json(rows->pdata[0]);
    json_object_set_new(view, "cut", json_array());
    for (const EventList *list = event_lists; list < event_lists + G_N_ELEMENTS(event_lists); list++) {
        bool cut = false;
        if (json_object_set_new(view, list->name, read_events(store, list, thread, before_ms, limit, &cut, error)) < 0)
            return NULL;
        if (cut)
            json_array_append_new(json_object_get(view, "cut"), json_string(list->name));
    }
    return json_steal(&view);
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
