/* Routes for threads and their files. The terminal and the playground talk to the agent through these. */
#include "admin/api.h"
#include "admin/markdown.h"
#include "admin/thread_activity.h"
#include "base/error.h"
#include "base/json.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/token.h"
#include "bot/agent/agent.h"
#include "bot/app/retention.h"
#include "bot/chat/terminal/terminal.h"
#include "bot/conversation/posts.h"
#include "bot/repos/thread_diff.h"
#include "bot/store/checkouts.h"
#include "bot/store/files.h"
#include "bot/store/thread_view.h"
#include "bot/store/usage.h"

enum { FOLLOW_S = 20 };

/* Version 0.1.0 stored tokens as they came. */
static json_t *mask_take(json_t *stored)
{
    json_auto_t *owned = stored;
    return secret_mask_json(owned);
}

static json_t *list_threads(ApiCall *call, GError **error)
{
    const ThreadQuery query = {.requester = api_may_configure(call) ? NULL : call->actor,
                               .search = json_get_text(call->args, "search", NULL),
                               .before_ms = json_get_int(call->args, "before_ms", INT64_MAX),
                               .before_id = json_get_int(call->args, "before_id", 0),
                               .limit = api_page_size(call)};
    json_t *rows = thread_view_list(call->bot->store, &query, error);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_object_set_new(row, "busy", json_boolean(agent_is_busy(call->bot->agent, json_get_int(row, "id", 0))));
    }
    return mask_take(rows);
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

/* With `seen`, the `changes` of an earlier reply, it first waits a while for news, unless `wait` is false. */
static json_t *get_thread(ApiCall *call, GError **error)
{
    Bot *bot = call->bot;
    g_autoptr(Thread) thread = api_find_thread(call, error);
    if (!thread)
        return NULL;
    if (json_object_get(call->args, "seen") && json_get_bool(call->args, "wait", true))
        conversations_await(bot->conversations, (uint64_t)json_get_int(call->args, "seen", 0),
                            wait_within(call->wait, activity_interval_s(bot, thread) ?: FOLLOW_S));
    uint64_t changes = conversations_changes(bot->conversations);
    Usage usage;
    const EventRange range = {json_get_int(call->args, "before_ms", INT64_MAX), json_object_get(call->args, "after"),
                              api_page_size(call)};
    json_auto_t *view = thread_view_get(bot->store, thread->id, &range, error);
    g_autoptr(GPtrArray) repos = view ? checkout_summaries(bot->store, &thread->workspace, error) : NULL;
    g_autoptr(WorkspaceStatus) workspace = repos ? workspace_status(bot->workspaces, &thread->workspace, error) : NULL;
    if (!workspace || !usage_total(bot->store, thread->id, 0, &usage, error))
        return NULL;
    json_t *described = json_pack("{s:s, s:o*, s:s*}", "state", workspace->state, "place",
                                  workspace->place ? json_integer(workspace->place) : NULL, "host", workspace->host);
    json_object_update_new(view, json_pack("{s:I, s:b, s:o, s:o, s:o, s:I, s:I}", "changes", (json_int_t)changes,
                                           "busy", agent_is_busy(bot->agent, thread->id), "progress",
                                           conversation_progress(bot->conversations, thread->id), "workspace",
                                           described, "repos", rows_to_json(repos), "cost_micros",
                                           (json_int_t)usage.cost_micros, "code_ms", (json_int_t)usage.code_ms));
    activity_describe(bot, thread, view, call->wait);
    json_t *masked = mask_take(json_steal(&view));
    markdown_attach(json_object_get(masked, "posts"), "text", call->wait);
    return masked;
}

/* For each of its repositories, or for `repo` alone from `offset`. */
static json_t *diff_thread(ApiCall *call, GError **error)
{
    g_autoptr(Thread) thread = api_find_thread(call, error);
    if (!thread)
        return NULL;
    Context context = context_for_workspace(&thread->workspace, call->wait);
    context.principal = principal_named(call->actor, NULL, NULL);
    context.thread = thread;
    return mask_take(thread_diff(call->bot->repos, &context, json_get_text(call->args, "repo", NULL),
                                 json_get_int(call->args, "offset", 0), error));
}

static json_t *stop_thread(ApiCall *call, GError **error)
{
    g_autoptr(Thread) thread = api_find_thread(call, error);
    bool stopped = thread && terminal_stop(call->bot->chat, thread, principal_named(call->actor, NULL, NULL), error);
    return stopped ? json_object() : NULL;
}

static json_t *stop_job(ApiCall *call, GError **error)
{
    g_autoptr(Thread) thread = api_find_thread(call, error);
    int64_t job = json_get_int(call->args, "job", 0);
    return thread && activity_stop_job(call->bot, thread, job, call->actor, call->wait, error) ? json_object() : NULL;
}

static json_t *describe_holdings(ApiCall *call, GError **error)
{
    g_autoptr(Thread) thread = api_find_thread(call, error);
    return thread ? retention_describe_thread(call->bot, thread, error) : NULL;
}

static json_t *delete_thread(ApiCall *call, GError **error)
{
    g_autoptr(Thread) thread = api_find_thread(call, error);
    bool discard_work = json_get_bool(call->args, "discard_work", false);
    return thread ? retention_delete_thread(call->bot, thread, discard_work, call->wait, error) : NULL;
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

/* An attachment is stored as it was sent. */
static GBytes *read_masked(Store *store, const char *id, GError **error)
{
    g_autoptr(GBytes) content = files_read(store, id, error);
    if (!content || g_bytes_get_size(content) == 0 || content_is_binary(content))
        return g_steal_pointer(&content);
    TokenScan scan = {.data = g_bytes_get_data(content, NULL), .size = g_bytes_get_size(content)};
    GString *masked = g_string_sized_new(scan.size);
    token_mask_scan(&scan, masked);
    return g_string_free_to_bytes(masked);
}

static json_t *get_file(ApiCall *call, GError **error)
{
    const char *id = json_get_text(call->args, "id", "");
    call->request->reply_bytes =
        check_file_is_theirs(call, id, error) ? read_masked(call->bot->store, id, error) : NULL;
    return call->request->reply_bytes ? json_pack("{s:s}", "type", files_media_type(call->request->reply_bytes)) : NULL;
}

static json_t *send_message(ApiCall *call, const char *surface, const char *author, GError **error)
{
    const TerminalMessage message = {.surface = surface,
                                     .thread = json_get_text(call->args, "thread", NULL),
                                     .agent = json_get_text(call->args, "agent", NULL),
                                     .key = json_get_text(call->args, "key", NULL),
                                     .from = principal_named(call->actor, author, NULL),
                                     .text = json_get_text(call->args, "text", ""),
                                     .files = json_object_get(call->args, "files")};
    return terminal_send(call->bot->chat, &message, error);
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

static json_t *follow_thread(ApiCall *call, GError **error)
{
    const TerminalCursor seen = {json_get_int(call->args, "thread", 0), json_get_int(call->args, "message", 0),
                                 json_get_int(call->args, "after", 0), json_object_get(call->args, "progress")};
    return mask_take(terminal_follow(call->bot->chat, &seen, wait_within(call->wait, FOLLOW_S), error));
}

/* clang-format off */
#define MESSAGE_ARGUMENTS \
    {"text", ARG_TEXT, "the message"}, \
    {"thread", ARG_TEXT, "the thread's name; without one a new thread begins"}, \
    {"agent", ARG_TEXT, "the agent of a new thread, if not the default one"}, \
    {"files", ARG_OBJECTS, "attachments, each with the `id` from `file.add` and a `name`"}, \
    {"key", ARG_TEXT, "any text; a message that is sent again with the same key does nothing more"}
/* clang-format on */

const ApiRoute thread_routes[] = {
    {"thread.list", FOR_SIGNED_IN, .run = list_threads,
     .about = "List threads, the latest updated first; a member gets only their own",
     .gives = "a list of threads, each with its `id` and whether it is `busy`",
     .arguments =
         ARGUMENTS({"search", ARG_TEXT, "only threads that match this text, the latest begun first"},
                   {"before_ms", ARG_NUMBER, "for the next page: the last row's time, in milliseconds since 1970"},
                   {"before_id", ARG_NUMBER, "for the next page: the last row's id"}, LIMIT_ARGUMENT)},
    {"thread.get", FOR_SIGNED_IN, .run = get_thread, .about = "Show a thread",
     .gives = "the thread with its `messages`, `steps` and `posts`, newest first, and its `workspace`, `repos`, "
              "`pulls`, `receipts` and cost",
     .arguments = ARGUMENTS(
         THREAD_ARGUMENT,
         {"before_ms", ARG_NUMBER, "only messages, steps and posts before this time, in milliseconds since 1970"},
         {"after", ARG_OBJECT, "only those after these ids, given as `messages`, `steps` and `posts`"}, LIMIT_ARGUMENT,
         {"seen", ARG_NUMBER, "the `changes` of an earlier reply: first wait up to 20 seconds for news"},
         {"wait", ARG_SWITCH, "false answers at once, even with `seen`"})},
    {"thread.stop", FOR_SIGNED_IN, .run = stop_thread, .about = "Say `stop` in a thread", .gives = "an empty object",
     .arguments = ARGUMENTS(THREAD_ARGUMENT)},
    {"thread.stop_job", FOR_SIGNED_IN, .run = stop_job, .about = "End one of a thread's background jobs",
     .gives = "an empty object",
     .arguments = ARGUMENTS(THREAD_ARGUMENT, {"job", ARG_NUMBER | ARG_REQUIRED, "the job's number"})},
    {"thread.diff", FOR_SIGNED_IN, .run = diff_thread, .about = "Show all that a thread has changed",
     .gives = "a list with each `repo`, its `base`, `branch` and `diff`, and the `next_offset` of a diff that goes on",
     .arguments = ARGUMENTS(THREAD_ARGUMENT, {"repo", ARG_TEXT, "only this repository, as `OWNER/NAME`"},
                            {"offset", ARG_NUMBER, "the `next_offset` of an earlier reply for that repository"})},
    {"thread.holdings", FOR_ADMINS, .run = describe_holdings, .about = "Show what deleting a thread would take",
     .gives = "its `messages`, `posts`, `files`, `disk` and `unpushed_work`", .arguments = ARGUMENTS(THREAD_ARGUMENT)},
    {"thread.delete", FOR_ADMINS, "thread discard_work", .run = delete_thread,
     .about = "Delete a thread with all that it holds", .gives = "the same as `thread.holdings`",
     .arguments = ARGUMENTS(THREAD_ARGUMENT,
                            {"discard_work", ARG_SWITCH, "delete it even if it has work that was never pushed"})},
    {"thread.send", FOR_MACHINE, .run = send_from_terminal,
     .about = "Send a message from the terminal, for `thimble ask`", .gives = "the same as `playground.send`",
     .arguments = ARGUMENTS({"name", ARG_TEXT, "the author's name"}, MESSAGE_ARGUMENTS)},
    {"thread.follow", FOR_MACHINE, .run = follow_thread,
     .about = "Wait up to 20 seconds for news of a message, for `thimble ask`",
     .gives = "new `posts`, the `progress`, and the `outcome` once there is one",
     .arguments = ARGUMENTS({"thread", ARG_NUMBER | ARG_REQUIRED, "the thread's number"},
                            {"message", ARG_NUMBER | ARG_REQUIRED, "the message's id"},
                            {"after", ARG_NUMBER, "the id of the last post that was seen"},
                            {"progress", ARG_OBJECT, "the progress that was last seen"})},
    {"playground.send", FOR_ADMINS, .run = send_from_playground,
     .about = "Send a message to an agent; follow the answer with `thread.get`",
     .gives = "the `thread`, its `name`, the `message`, and the id `after` which the answer's posts will come",
     .arguments = ARGUMENTS(MESSAGE_ARGUMENTS)},
    {"file.add", FOR_ADMINS, .run = add_file, .takes_bytes = true, .about = "Store a file to attach to a message",
     .gives = "the file's `id`, `name`, `size` and `type`"},
    {"file.get", FOR_SIGNED_IN, .run = get_file, .gives_bytes = true,
     .about = "Download a file; a member gets only those of their own threads",
     .gives = "the file's bytes, with tokens in a text masked",
     .arguments = ARGUMENTS({"id", ARG_TEXT | ARG_REQUIRED, "the file's id"})},
    {0},
};
