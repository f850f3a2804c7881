#include "bot/conversation/thread.h"

#include "base/error.h"
#include "base/json.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/wait.h"
#include "bot/store/store.h"

static Thread *thread_take_row(Store *store, json_t *taken, GError **error)
{
    json_auto_t *row = taken;
    if (json_is_null(row))
        fail(error, ERROR_NOT_FOUND, "there is no such thread");
    g_autoptr(WorkspaceRef) workspace =
        json_is_object(row) ? workspace_ref_named(store, json_get_text(row, "workspace", NULL), error) : NULL;
    if (!workspace)
        return NULL;
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){.id = json_get_int(row, "id", 0),
                       .surface = g_strdup(json_get_text(row, "surface", NULL)),
                       .address = g_strdup(json_get_text(row, "address", NULL)),
                       .channel = g_strdup(json_get_text(row, "channel", NULL)),
                       .agent = g_strdup(json_get_text(row, "agent", NULL)),
                       .requester = g_strdup(json_get_text(row, "requester", NULL)),
                       .title = g_strdup(json_get_text(row, "title", NULL)),
                       .link = g_strdup(json_get_text(row, "link", NULL)),
                       .workspace = *workspace,
                       .coding = json_get_int(row, "coding", 0)};
    return thread;
}

Thread *thread_get(Store *store, int64_t id, GError **error)
{
    return thread_take_row(store, store_row(store, error, "SELECT * FROM threads WHERE id = ?", sql_int(id)), error);
}

Thread *thread_find(Store *store, const char *surface, const char *address, GError **error)
{
    return thread_take_row(store,
                           store_row(store, error, "SELECT * FROM threads WHERE surface = ? AND address = ?",
                                     sql_text(surface), sql_text(address)),
                           error);
}

Thread *thread_create(Store *store, const Thread *fields, GError **error)
{
    g_autofree char *workspace = text_random_hex(8);
    bool stored = store_exec(store, error,
                             "INSERT INTO threads (surface, address, channel, agent, requester, title, link, workspace,"
                             " coding, created_ms, updated_ms) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?10, ?10)"
                             " ON CONFLICT (surface, address) DO NOTHING",
                             sql_text(fields->surface), sql_text(fields->address), sql_text(fields->channel),
                             sql_text(fields->agent), sql_text(fields->requester), sql_text(fields->title),
                             sql_text(fields->link), sql_text(workspace), sql_int(fields->coding), sql_int(now_ms()));
    return stored ? thread_find(store, fields->surface, fields->address, error) : NULL;
}

void thread_free(Thread *thread)
{
    if (!thread)
        return;
    char *owned[] = {thread->surface,   thread->address, thread->channel, thread->agent,
                     thread->requester, thread->title,   thread->link};
    for (size_t i = 0; i < G_N_ELEMENTS(owned); i++)
        g_free(owned[i]);
    g_free(thread);
}

bool thread_note(Store *store, int64_t thread, const char *text, GError **error)
{
    g_autofree char *masked = secret_mask(text);
    return store_exec(store, error,
                      "INSERT INTO messages (thread, key, kind, state, text, created_ms)"
                      " VALUES (?, 'note-' || hex(randomblob(8)), 'note', 'assigned', ?, ?)",
                      sql_int(thread), sql_text(masked), sql_int(now_ms()));
}
