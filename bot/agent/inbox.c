/* Storing a message, so that it can be neither lost nor taken twice. */
#include "base/error.h"
#include "base/json.h"
#include "base/path.h"
#include "base/secret.h"
#include "base/text.h"
#include "bot/agent/agent.h"
#include "bot/agent/instant.h"
#include "bot/agent/state.h"
#include "bot/config/config.h"
#include "bot/policy/authorize.h"
#include "bot/repos/coding.h"
#include "bot/store/store.h"

enum { STATUS_TIMEOUT_S = 60, MAX_WAITING = 100 };

MessageKind agent_kind_of(const char *text)
{
    const DirectCommand *command = NULL;
    if (!command_parse(text, &command, NULL))
        return MESSAGE_WORDS;
    return command && command->answer ? MESSAGE_INSTANT : MESSAGE_COMMAND;
}

bool agent_is_instant(const char *text)
{
    return agent_kind_of(text) == MESSAGE_INSTANT;
}

bool agent_is_command(const char *text)
{
    const DirectCommand *command = NULL;
    return command_parse(text, &command, NULL) && command;
}

/* Also begins the transaction that stores the message, so that a new thread costs no write of its own. */
static Thread *find_or_begin(Agent *agent, const Incoming *incoming, const char *text, Transaction **transaction,
                             GError **error)
{
    g_autoptr(GError) cause = NULL;
    /* Within the transaction, or the thread could be deleted before it has the message. */
    if (!(*transaction = store_begin(agent->store, error)))
        return NULL;
    Thread *thread = thread_find(agent->store, incoming->surface, incoming->address, &cause);
    if (thread || !error_is(cause, ERROR_NOT_FOUND))
        return thread ? thread : or_null(fail_take(error, &cause));
    g_clear_pointer(transaction, store_end);

    g_autoptr(Rules) rules = rules_get(agent->config);
    if (incoming->agent && !rules_agent(rules, incoming->agent))
        return or_null(fail(error, ERROR_NOT_FOUND,
                            "no agent is named '%.64s'" NEXT_STEP "`thimble agent list` shows them.", incoming->agent));
    /* Only a definite "off" settles the tier; a host that is restarting must not, and each call checks again. */
    g_autoptr(GError) off = NULL;
    coding_check_on(agent->repos, wait_seconds(STATUS_TIMEOUT_S, NULL), &off);
    bool direct = incoming->channel && g_str_has_prefix(incoming->channel, CHANNEL_DIRECT_PREFIX);
    g_autofree char *name = g_strdup(incoming->agent ?: rules_agent_for(rules, direct ? NULL : incoming->channel));
    g_autofree char *title = text_one_line(text, THREAD_MAX_TITLE);
    Thread fields = {.surface = (char *)incoming->surface,
                     .address = (char *)incoming->address,
                     .channel = (char *)incoming->channel,
                     .link = (char *)incoming->link,
                     .requester = (char *)incoming->from.id,
                     .agent = name,
                     .scope = incoming->scope,
                     .title = title,
                     .coding = !error_is(off, ERROR_SANDBOX_OFF) && !error_is(off, ERROR_SANDBOX_UNSUPPORTED)};
    *transaction = store_begin(agent->store, error);
    g_autoptr(Thread) begun = *transaction ? thread_create(agent->store, &fields, error) : NULL;
    Post opening = {.key = "opening", .text = incoming->opening};
    return begun && (!opening.text || post_add(agent->conversations, begun, &opening, error)) ? g_steal_pointer(&begun)
                                                                                              : NULL;
}

Thread *agent_open_thread(Agent *agent, const Incoming *incoming, GError **error)
{
    g_autofree char *title = secret_mask(incoming->text);
    g_autoptr(Transaction) transaction = NULL;
    g_autoptr(Thread) thread = find_or_begin(agent, incoming, title, &transaction, error);
    return thread && store_commit(transaction, error) ? g_steal_pointer(&thread) : NULL;
}

static char *unused_name(const json_t *taken, const json_t *file)
{
    /* So that the path works in a command, as the model will type it. */
    g_autofree char *typed = path_as_typed(json_get_text(file, "name", ""));
    const char *name = typed[strspn(typed, ". ")] ? typed : "file";
    const char *id = json_get_text(file, "id", "");
    char *candidate = g_strdup(name);
    for (int n = 2; !g_str_equal(json_get_text(taken, candidate, id), id); n++) {
        g_free(candidate);
        candidate = text_numbered_name(name, n);
    }
    return candidate;
}

/* Every pasted picture is called image.png, and all of a thread's attachments share one folder. */
static json_t *with_unique_names(Store *store, const Thread *thread, const json_t *files, GError **error)
{
    if (json_array_size(files) == 0)
        return json_null();
    json_auto_t *earlier = messages_files(store, thread->id, error);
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

static bool check_room(Store *store, const Thread *thread, GError **error)
{
    int64_t waiting = 0;
    return messages_count_awaiting_turn(store, thread->id, &waiting, error) &&
           (waiting < MAX_WAITING || fail(error, ERROR_LIMIT_REACHED,
                                          "%d messages are already waiting in this thread" NEXT_STEP
                                          "Send it again once they have been answered, or say `stop` to drop them.",
                                          MAX_WAITING));
}

/* A `stop` skips the surface's queue, so it can arrive before a message that it was meant for. This is in one
 * transaction with storing the message, so every stop either is seen here or finds the message. */
static bool check_not_stopped(Store *store, const Thread *thread, int64_t sent_us, GError **error)
{
    g_autoptr(GPtrArray) later = messages_sent_after(store, thread->id, sent_us, error);
    for (guint i = 0; later && i < later->len; i++) {
        const DirectCommand *command = NULL;
        command_parse(((const Message *)later->pdata[i])->text, &command, NULL);
        if (command && command->answer == instant_stop)
            return fail(error, ERROR_STOPPED, "the message before `stop` was dropped before any work on it began");
    }
    return later != NULL;
}

/* For a repeat, returns the message as it was stored before. */
static Message *store_message(Store *store, const Thread *thread, const Incoming *incoming, char *text, GError **error)
{
    Message *earlier = NULL;
    if (!message_find(store, thread->id, incoming->key, &earlier, error) || earlier)
        return earlier;
    MessageKind kind = agent_kind_of(text);
    if (kind != MESSAGE_INSTANT &&
        !(check_not_stopped(store, thread, incoming->sent_us, error) && check_room(store, thread, error)))
        return NULL;
    json_auto_t *files = with_unique_names(store, thread, incoming->files, error);
    json_auto_t *context = secret_mask_json(incoming->context);
    json_auto_t *links = incoming->links ? secret_mask_json(incoming->links) : NULL;
    const Principal *from = &incoming->from;
    Message fields = {.thread = thread->id,
                      .key = (char *)incoming->key,
                      .kind = kind,
                      .person = (char *)from->id,
                      .name = (char *)(from->name ? from->name : from->id),
                      .email = (char *)from->email,
                      .text = text,
                      .files = files,
                      .context = context,
                      .links = links,
                      .sent_us = incoming->sent_us};
    return files ? message_add(store, &fields, error) : NULL;
}

char *agent_mask_message(Agent *agent, const char *address, const char *key, const char *text)
{
    return typed_mask(agent->typed, address, key, text);
}

bool agent_submit(Agent *agent, const Incoming *incoming, GError **error)
{
    if (strlen(incoming->text) > MESSAGE_MAX_BYTES)
        return fail(error, ERROR_TOO_LARGE, "the message is longer than %d KiB" NEXT_STEP "Attach it as a file.",
                    MESSAGE_MAX_BYTES >> 10);
    g_autofree char *valid = g_utf8_make_valid(incoming->text, -1);
    g_autofree char *text = agent_mask_message(agent, incoming->address, incoming->key, valid);
    g_autoptr(Transaction) transaction = NULL;
    g_autoptr(Thread) thread = find_or_begin(agent, incoming, text, &transaction, error);
    g_autoptr(Message) message =
        thread && transaction ? store_message(agent->store, thread, incoming, text, error) : NULL;
    if (!message || !store_commit(transaction, error))
        return false;
    if (message->state != MESSAGE_WAITING)
        return true;
    if (message->kind == MESSAGE_INSTANT)
        return instant_handle(agent, thread, message, error);
    agent_wake(agent, thread->id);
    return true;
}
