/* Routes for threads, their files and the history. The terminal talks to the agent through these. */
#include <inttypes.h>
#include <string.h>

#include "admin/api.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/agent.h"
#include "bot/conversation/posts.h"
#include "bot/rules/access.h"
#include "bot/store/files.h"
#include "bot/store/history.h"

enum {
    DEFAULT_PAGE = 200,
    MAX_PAGE = 5000,
    MAX_MESSAGE = 256 << 10,
    MAX_THREAD_NAME = 100,
    MAX_FILES = 20,
    FOLLOW_S = 20
};

static int64_t page_size(const ApiCall *call)
{
    int64_t limit = json_get_int(call->args, "limit", DEFAULT_PAGE);
    return CLAMP(limit, 1, MAX_PAGE);
}

static json_t *list_threads(ApiCall *call, GError **error)
{
    json_t *rows = store_rows(call->bot->store, error,
                              "SELECT * FROM threads WHERE updated_ms < ? ORDER BY updated_ms DESC LIMIT ?",
                              sql_int(json_get_int(call->args, "before_ms", INT64_MAX)), sql_int(page_size(call)));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_object_set_new(row, "busy", json_boolean(agent_is_busy(call->bot, json_get_int(row, "id", 0))));
    }
    return rows;
}

/* A thread's number, its name in the terminal, or its address on another surface. */
static bool find_thread_id(ApiCall *call, int64_t *id, GError **error)
{
    const char *typed = json_get_text(call->args, "thread", NULL);
    *id = json_get_int(call->args, "thread", 0);
    if (!typed)
        return true;
    json_auto_t *row = store_row(call->bot->store, error,
                                 "SELECT id FROM threads WHERE id = ?1 UNION ALL SELECT id FROM threads"
                                 " WHERE surface IN ('terminal', 'playground', 'slack') AND address = ?1",
                                 sql_text(typed));
    *id = json_get_int(row, "id", 0);
    if (!json_is_null(row))
        return row != NULL;
    fail(error, ERROR_NOT_FOUND, "no thread has the number or name '%.100s'", typed);
    return fail_next_step(error, "`thimble threads` lists them.");
}

static json_t *list_history(ApiCall *call, GError **error)
{
    HistoryQuery query = {.before = json_get_int(call->args, "before", 0),
                          .search = json_get_text(call->args, "search", NULL),
                          .limit = page_size(call)};
    return find_thread_id(call, &query.thread, error) ? history_find(call->bot, &query, error) : NULL;
}

static json_t *add_file(ApiCall *call, GError **error)
{
    return files_add(call->bot, json_get_text(call->args, "name", NULL), call->request->bytes, error);
}

static json_t *get_file(ApiCall *call, GError **error)
{
    call->request->reply_bytes = files_read(call->bot, json_get_text(call->args, "id", ""), error);
    return call->request->reply_bytes ? json_pack("{s:s}", "type", files_media_type(call->request->reply_bytes)) : NULL;
}

/* Describes the files afresh: a name from a client becomes a path in the workspace. */
static json_t *checked_files(ApiCall *call, GError **error)
{
    const json_t *given = json_object_get(call->args, "files");
    if (json_array_size(given) > MAX_FILES)
        return or_null(fail(error, ERROR_TOO_LARGE, "a message may have at most %d files", MAX_FILES));
    json_auto_t *files = json_array();
    for (size_t i = 0; i < json_array_size(given); i++) {
        const json_t *file = json_array_get(given, i);
        g_autoptr(GBytes) content = files_read(call->bot, json_get_text(file, "id", ""), error);
        if (!content ||
            json_array_append_new(files, files_add(call->bot, json_get_text(file, "name", NULL), content, error)) < 0)
            return NULL;
    }
    return json_steal(&files);
}

static json_t *send_message(ApiCall *call, GError **error)
{
    g_autofree char *key = text_random_hex(8);
    g_autofree char *made_up = g_strdup_printf("ask-%.6s", key);
    const char *name = json_get_text(call->args, "thread", made_up);
    g_autofree char *text = g_strstrip(g_strdup(json_get_text(call->args, "text", "")));
    json_auto_t *files = checked_files(call, error);
    if (!files)
        return NULL;
    if (!*name || strlen(name) > MAX_THREAD_NAME)
        return or_null(fail(error, ERROR_INVALID, "a thread's name has 1 to %d bytes", MAX_THREAD_NAME));
    if (!*text && json_array_size(files) == 0)
        return or_null(fail(error, ERROR_INVALID, "the message is empty"));
    if (strlen(text) > MAX_MESSAGE)
        return or_null(
            fail(error, ERROR_TOO_LARGE, "the message is longer than %d KiB; attach it as a file", MAX_MESSAGE >> 10));

    json_auto_t *newest = store_row(call->bot->store, error, "SELECT max(id) AS id FROM posts");
    const Incoming incoming = {.surface = "terminal",
                               .address = name,
                               .key = key,
                               .person = call->actor,
                               .name = json_get_text(call->args, "name", call->actor),
                               .text = text,
                               .files = files};
    if (!newest || !agent_submit(call->bot, &incoming, error))
        return NULL;
    return store_row(call->bot->store, error,
                     "SELECT thread, address AS name, messages.id AS message, ? AS after FROM threads"
                     " JOIN messages ON thread = threads.id WHERE surface = ? AND address = ? AND key = ?",
                     sql_int(json_get_int(newest, "id", 0)), sql_text(incoming.surface), sql_text(name), sql_text(key));
}

/* How the message was answered, or JSON null while it has not been. A stop is answered when its turn has ended. */
static json_t *outcome_of(ApiCall *call, GError **error)
{
    json_auto_t *row = store_row(
        call->bot->store, error,
        "SELECT CASE WHEN turn IS NOT NULL THEN (SELECT outcome FROM turns WHERE id = turn)"
        " WHEN state != 'read' THEN NULL WHEN kind != 'instant' THEN 'stopped'"
        " WHEN EXISTS (SELECT 1 FROM turns WHERE thread = m.thread AND outcome IS NULL AND stop IS NOT NULL) THEN NULL"
        " WHEN EXISTS (SELECT 1 FROM posts WHERE thread = m.thread AND key = 'message-' || m.id || '-refusal')"
        " THEN 'failed' ELSE 'done' END AS outcome FROM messages AS m WHERE id = ?",
        sql_int(json_get_int(call->args, "message", 0)));
    return json_is_object(row) ? json_incref(json_object_get(row, "outcome")) : json_steal(&row);
}

/* Waits until there is a post after `after`, progress other than `progress`, or an outcome for `message`. */
static json_t *follow_thread(ApiCall *call, GError **error)
{
    int64_t thread = json_get_int(call->args, "thread", 0);
    const json_t *known = json_object_get(call->args, "progress");
    Wait wait = wait_within(call->wait, FOLLOW_S);
    for (;;) {
        uint64_t seen = conversations_changes(call->bot);
        json_auto_t *outcome = outcome_of(call, error);
        json_auto_t *posts =
            outcome ? posts_after(call->bot, thread, json_get_int(call->args, "after", 0), error) : NULL;
        if (!posts)
            return NULL;
        json_auto_t *progress = conversation_progress(call->bot, thread);
        bool news = json_array_size(posts) > 0 || !json_is_null(outcome) || (known && !json_equal(known, progress));
        if (news || !conversations_await(call->bot, seen, wait))
            return json_pack("{s:O, s:O, s:O}", "posts", posts, "progress", progress, "outcome", outcome);
    }
}

const ApiRoute thread_routes[] = {
    {"thread.list", PERMISSION_CONFIGURE, .run = list_threads},
    {"thread.send", PERMISSION_CONFIGURE, .run = send_message},
    {"thread.follow", PERMISSION_CONFIGURE, .run = follow_thread},
    {"file.add", PERMISSION_CONFIGURE, .run = add_file},
    {"file.get", PERMISSION_CONFIGURE, .run = get_file},
    {"history.list", PERMISSION_CONFIGURE, .run = list_history},
    {0},
};
