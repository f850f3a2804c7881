#include "bot/chat/terminal/terminal.h"

#include <string.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/conversation/links.h"
#include "bot/store/files.h"
#include "bot/store/messages.h"
#include "bot/store/turns.h"

enum { MAX_THREAD_NAME = 100 };

/* Describes the files afresh: a name from a client becomes a path in the workspace. */
static json_t *checked_files(Chat *chat, const json_t *given, GError **error)
{
    if (json_array_size(given) > MESSAGE_MAX_FILES)
        return or_null(fail(error, ERROR_TOO_LARGE, "a message may have at most %d files", MESSAGE_MAX_FILES));
    json_auto_t *files = json_array();
    for (size_t i = 0; i < json_array_size(given); i++) {
        const json_t *file = json_array_get(given, i);
        auto_fd int fd = files_open(chat->store, json_get_text(file, "id", ""), error);
        if (fd < 0 ||
            json_array_append_new(files, files_add_fd(chat->store, json_get_text(file, "name", NULL), fd, error)) < 0)
            return NULL;
    }
    return json_steal(&files);
}

static json_t *submit(Chat *chat, const Incoming *incoming, GError **error)
{
    int64_t newest_post = 0;
    g_autoptr(Message) message = NULL;
    if (!posts_newest_id(chat->store, &newest_post, error) || !agent_submit(chat->agent, incoming, error) ||
        !message_find_at(chat->store, incoming->surface, incoming->address, incoming->key, &message, error))
        return NULL;
    if (!message)
        return or_null(fail(error, ERROR_FAILED, "the message was not stored"));
    return json_pack("{s:I, s:s, s:I, s:I}", "thread", (json_int_t)message->thread, "name", incoming->address,
                     "message", (json_int_t)message->id, "after", (json_int_t)newest_post);
}

/* A digest, so that no client's key can be one of Thimble's own, or another person's. */
static char *key_of(const TerminalMessage *message)
{
    if (text_is_empty(message->key))
        return text_random_hex(8);
    g_autofree char *own = g_strconcat(message->from.id, " ", message->key, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, own, -1);
}

json_t *terminal_send(Chat *chat, const TerminalMessage *message, GError **error)
{
    g_autofree char *key = key_of(message);
    g_autofree char *made_up = g_strdup_printf("ask-%.*s", message->key ? 12 : 6, key);
    const char *name = message->thread ?: made_up;
    g_autofree char *text = g_strstrip(g_strdup(message->text));
    json_auto_t *files = checked_files(chat, message->files, error);
    if (!files)
        return NULL;
    if (!*name || strlen(name) > MAX_THREAD_NAME)
        return or_null(fail(error, ERROR_INVALID, "a thread's name has 1 to %d bytes", MAX_THREAD_NAME));
    if (!*text && json_array_size(files) == 0)
        return or_null(fail(error, ERROR_INVALID, "the message is empty"));

    json_auto_t *links = json_array();
    links_add_from_text(links, text);
    const Incoming incoming = {.surface = message->surface,
                               .agent = message->agent,
                               .address = name,
                               .key = key,
                               .from = message->from,
                               .text = text,
                               .files = files,
                               .links = links};
    return submit(chat, &incoming, error);
}

bool terminal_stop(Chat *chat, const Thread *thread, Principal from, GError **error)
{
    g_autofree char *key = text_random_hex(8);
    const Incoming stop = {
        .surface = thread->surface, .address = thread->address, .key = key, .from = from, .text = "stop"};
    return agent_submit(chat->agent, &stop, error);
}

/* How the message was answered, or JSON null while it has not been. A stop is answered when its turn has ended. */
static json_t *outcome_of(Chat *chat, int64_t message, GError **error)
{
    g_autoptr(MessageOutcome) outcome = NULL;
    if (!message_outcome(chat->store, message, &outcome, error))
        return NULL;
    return json_text(outcome ? turn_outcome_name(outcome->outcome) : NULL);
}

json_t *terminal_follow(Chat *chat, const TerminalCursor *seen, Wait wait, GError **error)
{
    int64_t thread = seen->thread;
    for (;;) {
        uint64_t changes = conversations_changes(chat->conversations);
        bool must_wait = agent_is_draining(chat->agent) && !agent_is_busy(chat->agent, thread);
        json_auto_t *outcome = outcome_of(chat, seen->message, error);
        g_autoptr(GPtrArray) rows = outcome ? posts_after(chat->store, thread, seen->after, error) : NULL;
        json_auto_t *posts = rows_to_json(rows);
        if (!posts)
            return NULL;
        if (must_wait && json_is_null(outcome) && json_array_size(posts) == 0)
            return or_null(fail(error, ERROR_UNAVAILABLE, "Thimble is shutting down and begins no more turns"));
        json_auto_t *progress = conversation_progress(chat->conversations, thread);
        bool news = json_array_size(posts) > 0 || !json_is_null(outcome) ||
                    (seen->progress && !json_equal(seen->progress, progress));
        if (news || !conversations_await(chat->conversations, changes, wait))
            return json_pack("{s:O, s:O, s:O}", "posts", posts, "progress", progress, "outcome", outcome);
    }
}
