/* Routes for threads and their files. The terminal and the playground talk to the agent through these. */
#include <inttypes.h>
#include <string.h>

#include "admin/api.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/agent.h"
#include "bot/conversation/posts.h"
#include "bot/repos/repos.h"
#include "bot/store/files.h"
#include "bot/store/messages.h"
#include "bot/store/thread_view.h"
#include "bot/store/turns.h"
#include "bot/store/usage.h"

enum { MAX_THREAD_NAME = 100, FOLLOW_S = 20 };

static json_t *list_threads(ApiCall *call, GError **error)
{
    json_t *rows = thread_view_list(call->bot->store, api_may_configure(call) ? NULL : call->actor,
                                    json_get_int(call->args, "before_ms", INT64_MAX),
                                    json_get_int(call->args, "before_id", 0), api_page_size(call), error);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_object_set_new(row, "busy", json_boolean(agent_is_busy(call->bot->agent, json_get_int(row, "id", 0))));
    }
    return rows;
}

Thread *api_find_thread(ApiCall *call, GError **error)
{
    const json_t *given = json_object_get(call->args, "thread");
    g_autofree char *typed = json_is_string(given) ? g_strdup(json_string_value(given)) : json_format(given);
    g_autoptr(GError) cause = NULL;
    g_autoptr(Thread) thread = thread_find_by_name(call->bot->store, typed, &cause);
    if (!thread && !error_is(cause, ERROR_NOT_FOUND))
        return or_null(fail_take(error, &cause));
    if (thread && (api_may_configure(call) || g_str_equal(thread->requester, call->actor)))
        return g_steal_pointer(&thread);
    return or_null(fail(
        error, ERROR_NOT_FOUND,
        "no thread that you may see has the number or name '%.100s'" NEXT_STEP "`thimble threads` lists them.", typed));
}

/* With `seen`, the `changes` of an earlier reply, it first waits a while for anything to happen. */
static json_t *get_thread(ApiCall *call, GError **error)
{
    Bot *bot = call->bot;
    g_autoptr(Thread) thread = api_find_thread(call, error);
    if (!thread)
        return NULL;
    if (json_object_get(call->args, "seen"))
        conversations_await(bot->conversations, (uint64_t)json_get_int(call->args, "seen", 0),
                            wait_within(call->wait, FOLLOW_S));
    uint64_t changes = conversations_changes(bot->conversations);
    Usage usage;
    json_auto_t *view = thread_view_get(bot->store, thread->id, json_get_int(call->args, "before_ms", INT64_MAX),
                                        api_page_size(call), error);
    json_auto_t *repos = view ? repos_of_thread(bot->repos, thread, error) : NULL;
    json_auto_t *workspace = repos ? workspace_describe(bot->workspaces, &thread->workspace, error) : NULL;
    if (!workspace || !usage_total(bot->store, thread->id, 0, &usage, error))
        return NULL;
    json_object_update_new(view, json_pack("{s:I, s:b, s:o, s:o, s:O, s:I, s:I}", "changes", (json_int_t)changes,
                                           "busy", agent_is_busy(bot->agent, thread->id), "progress",
                                           conversation_progress(bot->conversations, thread->id), "workspace",
                                           json_incref(workspace), "repos", repos, "cost_micros",
                                           (json_int_t)usage.cost_micros, "code_ms", (json_int_t)usage.code_ms));
    return json_steal(&view);
}

static json_t *stop_thread(ApiCall *call, GError **error)
{
    g_autoptr(Thread) thread = api_find_thread(call, error);
    g_autofree char *key = text_random_hex(8);
    bool stopped = thread && agent_submit(call->bot->agent,
                                          &(Incoming){.surface = thread->surface,
                                                      .address = thread->address,
                                                      .key = key,
                                                      .from = principal_named(call->actor, NULL, NULL),
                                                      .text = "stop"},
                                          error);
    return stopped ? json_object() : NULL;
}

static json_t *add_file(ApiCall *call, GError **error)
{
    return files_add(call->bot->store, json_get_text(call->args, "name", NULL), call->request->bytes, error);
}

/* An id is the content's digest, so answering for any would tell a member what others have attached. */
static bool check_file_is_theirs(ApiCall *call, const char *id, GError **error)
{
    bool shown = api_may_configure(call);
    if (!shown && !thread_view_shows_file(call->bot->store, call->actor, id, &shown, error))
        return false;
    return shown || fail(error, ERROR_NOT_FOUND, "none of your threads has the file '%.64s'", id);
}

static json_t *get_file(ApiCall *call, GError **error)
{
    const char *id = json_get_text(call->args, "id", "");
    call->request->reply_bytes = check_file_is_theirs(call, id, error) ? files_read(call->bot->store, id, error) : NULL;
    return call->request->reply_bytes ? json_pack("{s:s}", "type", files_media_type(call->request->reply_bytes)) : NULL;
}

/* Describes the files afresh: a name from a client becomes a path in the workspace. */
static json_t *checked_files(ApiCall *call, GError **error)
{
    const json_t *given = json_object_get(call->args, "files");
    if (json_array_size(given) > MESSAGE_MAX_FILES)
        return or_null(fail(error, ERROR_TOO_LARGE, "a message may have at most %d files", MESSAGE_MAX_FILES));
    json_auto_t *files = json_array();
    for (size_t i = 0; i < json_array_size(given); i++) {
        const json_t *file = json_array_get(given, i);
        g_autoptr(GBytes) content = files_read(call->bot->store, json_get_text(file, "id", ""), error);
        if (!content || json_array_append_new(
                            files, files_add(call->bot->store, json_get_text(file, "name", NULL), content, error)) < 0)
            return NULL;
    }
    return json_steal(&files);
}

/* {"thread", "name", "message", "after": the id that the answer's posts will follow} */
static json_t *submit(Bot *bot, const Incoming *incoming, GError **error)
{
    int64_t newest_post = 0;
    g_autoptr(Message) message = NULL;
    if (!posts_newest_id(bot->store, &newest_post, error) || !agent_submit(bot->agent, incoming, error) ||
        !message_find_at(bot->store, incoming->surface, incoming->address, incoming->key, &message, error))
        return NULL;
    if (!message)
        return or_null(fail(error, ERROR_FAILED, "the message was not stored"));
    return json_pack("{s:I, s:s, s:I, s:I}", "thread", (json_int_t)message->thread, "name", incoming->address,
                     "message", (json_int_t)message->id, "after", (json_int_t)newest_post);
}

static json_t *send_message(ApiCall *call, const char *surface, const char *author, GError **error)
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

    const Incoming incoming = {.surface = surface,
                               .agent = json_get_text(call->args, "agent", NULL),
                               .address = name,
                               .key = key,
                               .from = principal_named(call->actor, author, NULL),
                               .text = text,
                               .files = files};
    return submit(call->bot, &incoming, error);
}

static json_t *send_from_terminal(ApiCall *call, GError **error)
{
    return send_message(call, "terminal", json_get_text(call->args, "name", call->actor), error);
}

static json_t *send_from_playground(ApiCall *call, GError **error)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    const PersonRules *person = rules_person(rules, call->actor);
    return send_message(call, "playground", person && person->name ? person->name : call->actor, error);
}

/* How the message was answered, or JSON null while it has not been. A stop is answered when its turn has ended. */
static json_t *outcome_of(ApiCall *call, GError **error)
{
    g_autoptr(MessageOutcome) outcome = NULL;
    if (!message_outcome(call->bot->store, json_get_int(call->args, "message", 0), &outcome, error))
        return NULL;
    return json_text(outcome ? turn_outcome_name(outcome->outcome) : NULL);
}

/* Waits until there is a post after `after`, progress other than `progress`, or an outcome for `message`. */
static json_t *follow_thread(ApiCall *call, GError **error)
{
    int64_t thread = json_get_int(call->args, "thread", 0);
    const json_t *known = json_object_get(call->args, "progress");
    Wait wait = wait_within(call->wait, FOLLOW_S);
    for (;;) {
        uint64_t seen = conversations_changes(call->bot->conversations);
        bool must_wait = agent_is_draining(call->bot->agent) && !agent_is_busy(call->bot->agent, thread);
        json_auto_t *outcome = outcome_of(call, error);
        g_autoptr(GPtrArray) rows =
            outcome ? posts_after(call->bot->store, thread, json_get_int(call->args, "after", 0), error) : NULL;
        json_auto_t *posts = rows_to_json(rows);
        if (!posts)
            return NULL;
        if (must_wait && json_is_null(outcome) && json_array_size(posts) == 0)
            return or_null(fail(error, ERROR_UNAVAILABLE, "Thimble is shutting down and begins no more turns"));
        json_auto_t *progress = conversation_progress(call->bot->conversations, thread);
        bool news = json_array_size(posts) > 0 || !json_is_null(outcome) || (known && !json_equal(known, progress));
        if (news || !conversations_await(call->bot->conversations, seen, wait))
            return json_pack("{s:O, s:O, s:O}", "posts", posts, "progress", progress, "outcome", outcome);
    }
}

const ApiRoute thread_routes[] = {
    {"thread.list", FOR_SIGNED_IN, .run = list_threads},
    {"thread.get", FOR_SIGNED_IN, .run = get_thread},
    {"thread.stop", FOR_SIGNED_IN, .run = stop_thread},
    {"thread.send", FOR_MACHINE, .run = send_from_terminal},
    {"thread.follow", FOR_MACHINE, .run = follow_thread},
    {"playground.send", FOR_ADMINS, .run = send_from_playground},
    {"file.add", FOR_ADMINS, .run = add_file},
    {"file.get", FOR_SIGNED_IN, .run = get_file},
    {0},
};
