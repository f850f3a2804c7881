/* Storing a message, so that it can be neither lost nor taken twice. */
#include "base/error.h"
#include "base/json.h"
#include "base/secret.h"
#include "base/text.h"
#include "bot/agent/agent.h"
#include "bot/agent/instant.h"
#include "bot/agent/state.h"
#include "bot/config/config.h"
#include "bot/policy/authorize.h"
#include "bot/repos/coding.h"
#include "bot/store/store.h"

enum { MAX_TITLE = 120, STATUS_TIMEOUT_S = 60, MAX_WAITING = 100 };

static const char *kind_of(const char *text)
{
    const DirectCommand *command = NULL;
    if (!command_parse(text, &command, NULL))
        return "words";
    return command && command->answer ? "instant" : "command";
}

bool agent_is_instant(const char *text)
{
    return g_str_equal(kind_of(text), "instant");
}

bool agent_is_command(const char *text)
{
    const DirectCommand *command = NULL;
    return command_parse(text, &command, NULL) && command;
}

static Thread *find_or_begin(Agent *agent, const Incoming *incoming, const char *text, GError **error)
{
    g_autoptr(GError) cause = NULL;
    Thread *thread = thread_find(agent->store, incoming->surface, incoming->address, &cause);
    if (thread || !error_is(cause, ERROR_NOT_FOUND))
        return thread ? thread : or_null(fail_take(error, &cause));

    g_autoptr(Rules) rules = rules_get(agent->config);
    if (incoming->agent && !rules_agent(rules, incoming->agent))
        return or_null(fail(error, ERROR_NOT_FOUND,
                            "no agent is named '%.64s'" NEXT_STEP "`thimble agent list` shows them.", incoming->agent));
    /* Only a definite "off" settles the tier; a host that is restarting must not, and each call checks again. */
    g_autoptr(GError) off = NULL;
    coding_check_on(agent->repos, wait_seconds(STATUS_TIMEOUT_S, NULL), &off);
    g_autofree char *name = g_strdup(incoming->agent ?: rules_agent_for(rules, incoming->channel));
    g_autofree char *title = text_one_line(text, MAX_TITLE);
    Thread fields = {.surface = (char *)incoming->surface,
                     .address = (char *)incoming->address,
                     .channel = (char *)incoming->channel,
                     .link = (char *)incoming->link,
                     .requester = (char *)incoming->from.id,
                     .agent = name,
                     .title = title,
                     .coding = !error_is(off, ERROR_SANDBOX_OFF) && !error_is(off, ERROR_SANDBOX_UNSUPPORTED)};
    return thread_create(agent->store, &fields, error);
}

static char *unused_name(const json_t *taken, const json_t *file)
{
    const char *name = json_get_text(file, "name", "file");
    const char *id = json_get_text(file, "id", "");
    char *candidate = g_strdup(name);
    for (int n = 2; !g_str_equal(json_get_text(taken, candidate, id), id); n++) {
        g_free(candidate);
        candidate = text_numbered_name(name, n);
    }
    return candidate;
}

/* Every pasted picture is called image.png, and all of a thread's attachments share one folder. */
static json_t *with_unique_names(Agent *agent, const Thread *thread, const json_t *files, GError **error)
{
    if (json_array_size(files) == 0)
        return json_null();
    json_auto_t *earlier = store_rows(agent->store, error,
                                      "SELECT file.value ->> 'name' AS name, file.value ->> 'id' AS id"
                                      " FROM messages, json_each(files) AS file WHERE thread = ?",
                                      sql_int(thread->id));
    if (!earlier)
        return NULL;
    json_auto_t *taken = json_object();
    for (size_t i = 0; i < json_array_size(earlier); i++)
        json_object_set(taken, json_get_text(json_array_get(earlier, i), "name", ""),
                        json_object_get(json_array_get(earlier, i), "id"));
    json_t *renamed = json_deep_copy(files);
    for (size_t i = 0; i < json_array_size(renamed); i++) {
        json_t *file = json_array_get(renamed, i);
        g_autofree char *name = unused_name(taken, file);
        json_object_set_new(file, "name", json_text(name));
        json_object_set(taken, name, json_object_get(file, "id"));
    }
    return renamed;
}

/* A repeat of a stored message needs no room. */
static bool check_room(Agent *agent, const Thread *thread, const char *key, GError **error)
{
    json_auto_t *row = store_row(agent->store, error,
                                 "SELECT count(*) AS waiting FROM messages WHERE thread = ?1 AND " MESSAGE_AWAITS_TURN
                                 " AND NOT EXISTS (SELECT 1 FROM messages WHERE thread = ?1 AND key = ?2)",
                                 sql_int(thread->id), sql_text(key));
    if (json_get_int(row, "waiting", 0) < MAX_WAITING)
        return row != NULL;
    return fail(error, ERROR_LIMIT_REACHED,
                "%d messages are already waiting in this thread" NEXT_STEP
                "Send it again once they have been answered, or say `stop` to drop them.",
                MAX_WAITING);
}

/* A `stop` skips the surface's queue, so it can arrive before a message that it was meant for. In one transaction with
 * storing the message, so that every stop either is seen here or finds the message. */
static bool check_not_stopped(Agent *agent, const Thread *thread, const char *key, GError **error)
{
    json_auto_t *later = store_rows(
        agent->store, error,
        "SELECT text FROM messages WHERE thread = ?1 AND kind = 'instant'"
        " AND " KEY_IS_LATER("key", "?2") " AND NOT EXISTS (SELECT 1 FROM messages WHERE thread = ?1 AND key = ?2)",
        sql_int(thread->id), sql_text(key));
    for (size_t i = 0; i < json_array_size(later); i++) {
        const DirectCommand *command = NULL;
        command_parse(json_get_text(json_array_get(later, i), "text", ""), &command, NULL);
        if (command && command->answer == instant_stop)
            return fail(error, ERROR_STOPPED, "the message before `stop` was dropped before any work on it began");
    }
    return later != NULL;
}

static json_t *store_message(Agent *agent, const Thread *thread, const Incoming *incoming, const char *text,
                             GError **error)
{
    json_auto_t *context = secret_mask_json(incoming->context);
    g_autoptr(Transaction) transaction = store_begin(agent->store, error);
    bool admitted = transaction && (agent_is_instant(text) || (check_not_stopped(agent, thread, incoming->key, error) &&
                                                               check_room(agent, thread, incoming->key, error)));
    json_auto_t *files = admitted ? with_unique_names(agent, thread, incoming->files, error) : NULL;
    if (!files ||
        !store_exec(
            agent->store, error,
            "INSERT INTO messages (thread, key, kind, state, person, name, email, text, files, context,"
            " created_ms) VALUES (?, ?, ?, 'waiting', ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (thread, key) DO NOTHING",
            sql_int(thread->id), sql_text(incoming->key), sql_text(kind_of(text)), sql_text(incoming->from.id),
            sql_text(incoming->from.name ? incoming->from.name : incoming->from.id), sql_text(incoming->from.email),
            sql_text(text), sql_json(files), sql_json(context), sql_int(now_ms())) ||
        !store_exec(agent->store, error, "UPDATE threads SET updated_ms = ? WHERE id = ?", sql_int(now_ms()),
                    sql_int(thread->id)))
        return NULL;
    json_auto_t *message = store_row(agent->store, error, "SELECT * FROM messages WHERE thread = ? AND key = ?",
                                     sql_int(thread->id), sql_text(incoming->key));
    return message && store_commit(transaction, error) ? json_steal(&message) : NULL;
}

bool agent_submit(Agent *agent, const Incoming *incoming, GError **error)
{
    if (strlen(incoming->text) > MESSAGE_MAX_BYTES)
        return fail(error, ERROR_TOO_LARGE, "the message is longer than %d KiB" NEXT_STEP "Attach it as a file.",
                    MESSAGE_MAX_BYTES >> 10);
    g_autofree char *valid = g_utf8_make_valid(incoming->text, -1);
    g_autofree char *text = secret_mask(valid);
    g_autoptr(Thread) thread = find_or_begin(agent, incoming, text, error);
    json_auto_t *message = thread ? store_message(agent, thread, incoming, text, error) : NULL;
    if (!message)
        return false;
    if (!g_str_equal(json_get_text(message, "state", ""), "waiting"))
        return true;
    return agent_is_instant(text) ? instant_handle(agent, thread, message, error)
                                  : agent_wake(agent, thread->id, error);
}
