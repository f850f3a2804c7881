/* What the model is told: people's messages with their files, and facts that change. */
#include <string.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/loop_quote.h"
#include "bot/agent/loop_steps.h"
#include "bot/agent/model/attachments.h"
#include "bot/agent/model/pictures.h"
#include "bot/agent/revise.h"
#include "bot/policy/authorize.h"
#include "bot/repos/access.h"
#include "bot/store/files.h"
#include "bot/tools/mcp.h"
#include "bot/tools/table.h"

enum { MAX_MESSAGE_BYTES = 100000, MAX_CONTEXT_BYTES = 40000 };

void loop_add_pictures(Loop *loop, const json_t *files, json_t *images, GString *text)
{
    size_t index = 0;
    json_t *file = NULL;
    json_array_foreach (files, index, file) {
        g_autofree char *remark =
            picture_is_supported(file) ? picture_add(loop->store, file, images, loop->turn->wait) : NULL;
        g_autofree char *safe = remark ? quote_text(remark, MAX_MESSAGE_BYTES) : NULL; /* it names the file */
        if (safe)
            g_string_append_printf(text, "\n[%s]", safe);
    }
}

static void write_earlier(GString *text, const GString *lines, size_t limit)
{
    g_autofree char *safe = quote_text(lines->str, limit);
    if (*safe)
        g_string_append_printf(text, "<earlier_messages>\n%s</earlier_messages>\n", safe);
}

static void write_context(GString *text, const json_t *context)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(context); i++)
        quote_said(lines, json_array_get(context, i));
    /* A table that lacks its middle gives wrong sums. */
    write_earlier(text, lines, strstr(lines->str, CONTEXT_TABLE) ? MAX_MESSAGE_BYTES : MAX_CONTEXT_BYTES);
}

/* Only this turn's own messages are requests. A note repeats what commands printed, so it does not speak with
 * Thimble's voice either. */
static void write_message(GString *text, const json_t *message)
{
    if (json_get_int(message, "is_request", 0)) {
        g_autofree char *author = quote_author(message);
        g_autofree char *said = quote_text(json_get_text(message, "text", ""), MAX_MESSAGE_BYTES);
        g_string_append_printf(text, "<message from=\"%s\">\n%s\n</message>", author, said);
        return;
    }
    g_autoptr(GString) lines = g_string_new(NULL);
    quote_said(lines, message);
    if (g_str_equal(json_get_text(message, "kind", ""), "words"))
        g_string_append(lines, "[That was stopped or refused before any work on it began.]\n");
    write_earlier(text, lines, MAX_MESSAGE_BYTES);
}

static void write_preview(GString *text, Store *store, const json_t *file)
{
    g_autoptr(GError) error = NULL;
    auto_fd int fd = files_open(store, json_get_text(file, "id", ""), &error);
    g_autofree char *preview = fd < 0 ? NULL : attachment_preview(fd, &error);
    g_autofree char *safe = preview ? quote_text(preview, MAX_MESSAGE_BYTES) : NULL;
    if (safe)
        g_string_append(text, safe);
    else
        g_string_append_printf(text, "It cannot be read: %s\n", error->message);
}

static void write_attachment(GString *text, Store *store, const json_t *file)
{
    g_autofree char *name = quote_text(json_get_text(file, "name", ""), MAX_MESSAGE_BYTES);
    g_autofree char *size = text_size((uint64_t)json_get_int(file, "size", 0));
    g_string_append_printf(text, "\n<attachment>\nName: %s\nPath: /workspace/attachments/%s\nSize: %s\n", name, name,
                           size);
    if (!picture_is_supported(file))
        write_preview(text, store, file);
    g_string_append(text, "</attachment>");
}

json_t *loop_input_entry(const Message *message, bool is_request)
{
    static const char *const kinds[] = {[MESSAGE_WORDS] = "words",
                                        [MESSAGE_COMMAND] = "command",
                                        [MESSAGE_INSTANT] = "instant",
                                        [MESSAGE_NOTE] = "note"};
    return json_pack("{s:I, s:s, s:s?, s:o, s:O?, s:O?, s:i}", "id", (json_int_t)message->id, "kind",
                     kinds[message->kind], "author", message->name, "text", json_text(message->text), "files",
                     message->files, "context", message->context, "is_request", is_request);
}

char *loop_input_words(const json_t *entry)
{
    GString *text = g_string_new(NULL);
    write_context(text, json_object_get(entry, "context"));
    write_message(text, entry);
    return g_string_free(text, FALSE);
}

char *loop_input_text(Store *store, const json_t *entry)
{
    g_autofree char *words = loop_input_words(entry);
    GString *text = g_string_new(words);
    const json_t *files = json_object_get(entry, "files");
    for (size_t i = 0; i < json_array_size(files); i++)
        write_attachment(text, store, json_array_get(files, i));
    return g_string_free(text, FALSE);
}

static json_t *item_of(Loop *loop, const json_t *entry)
{
    g_autofree char *written = loop_input_text(loop->store, entry);
    g_autoptr(GString) text = g_string_new(written);
    json_t *images = json_array();
    loop_add_pictures(loop, json_object_get(entry, "files"), images, text);
    return json_pack("{s:s, s:o, s:o, s:O}", "role", "user", "text", json_text(text->str), "images", images, "message",
                     json_object_get(entry, "id"));
}

static bool has_files(const json_t *messages)
{
    for (size_t i = 0; i < json_array_size(messages); i++)
        if (json_array_size(json_object_get(json_array_get(messages, i), "files")) > 0)
            return true;
    return false;
}

static bool add_items(Loop *loop, const json_t *messages, GError **error)
{
    if (json_array_size(messages) == 0)
        return true;
    json_auto_t *items = json_array();
    for (size_t i = 0; i < json_array_size(messages); i++)
        json_array_append_new(items, item_of(loop, json_array_get(messages, i)));
    if (turn_is_suspended(loop->turn))
        return wait_check(loop->turn->wait, error);
    g_autoptr(Transaction) transaction = store_begin(loop->store, error);
    bool was_revised = false;
    if (!transaction || !transcript_refresh(loop->transcript, &was_revised, error) || was_revised)
        return was_revised;
    for (size_t i = 0; i < json_array_size(items); i++)
        if (!transcript_add_take(loop->transcript, json_incref(json_array_get(items, i)), error))
            return false;
    return store_commit(transaction, error);
}

static bool may_push(const Loop *loop, const char *person)
{
    return authorize(loop->config, NULL, ACTION_PUSH, .principal = person);
}

/* Someone who may not run code, or push, must not borrow the requester's right to: their message gets a turn of its
 * own. So does a mention on the forge, since each is answered where it was written. */
static bool may_steer(const Loop *loop, const Message *message)
{
    return message->kind == MESSAGE_WORDS && !g_str_has_prefix(message->person, FORGE_PREFIX) &&
           (g_str_equal(message->person, loop->turn->requester.id) ||
            (authorize(loop->config, NULL, ACTION_DIRECT_CODE, .principal = message->person) &&
             (may_push(loop, message->person) || !may_push(loop, loop->turn->requester.id))));
}

/* Marks as read what the model has not seen yet, and returns it as in an "input" row: notes, direct commands and
 * messages whose turn never began; then the requests, which are the turn's own message and any that steer it. */
static json_t *take_unread(Loop *loop, GError **error)
{
    const Turn *turn = loop->turn;
    g_autoptr(GPtrArray) unread = messages_unread(loop->store, turn->thread->id, turn->id, error);
    json_auto_t *taken = unread ? json_array() : NULL;
    /* A restore fetches from Slack all that was sent during its drain, so none of that may be acted on now. */
    bool steering = !*loop->parts->draining;
    for (guint i = 0; unread && i < unread->len; i++) {
        const Message *message = unread->pdata[i];
        bool waits = message->state == MESSAGE_WAITING;
        if (waits && !(steering = steering && may_steer(loop, message)))
            continue;
        if (!message_mark_read(loop->store, message->id, turn->id, error))
            return NULL;
        bool is_request = message->kind == MESSAGE_WORDS && (waits || message->turn == turn->id);
        json_array_append_new(taken, loop_input_entry(message, is_request));
    }
    return json_steal(&taken);
}

/* Also gives the thread's OFFER_ bits, and what it has of MCP. */
static json_t *write_facts(Loop *loop, unsigned *offer, McpOffer *mcp)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Tools *tools = loop->parts->tools;
    g_auto(Access) access = access_find(tools->repos, loop->turn->thread, AUDIENCE_KNOWN, loop->turn->wait);
    *offer = tools_offer(tools, loop->turn->thread, !access.refusal);
    if (*offer & OFFER_MCP)
        *mcp = mcp_offer(tools, loop->turn->thread);
    const Situation situation = {
        .turn = loop->turn, .no_grants = access.refusal, .offer = *offer, .mcp_servers = mcp->fact};
    json_auto_t *changed = facts_changed(loop->parts->facts, &situation, loop->transcript->facts, text);
    json_t *note = text->len ? transcript_note(text->str) : NULL;
    json_object_set(note, "facts", changed);
    return note;
}

/* Facts are appended, never put in the system prompt: changing that would void the cache and the model's reasoning. */
bool loop_add_facts(Loop *loop, GError **error)
{
    unsigned offer = 0;
    g_auto(McpOffer) mcp = {0};
    json_t *note = write_facts(loop, &offer, &mcp);
    return !note || transcript_add_take(loop->transcript, note, error);
}

/* All in one write. Only messages with files wait as an "input" row: scaling pictures is too slow for a transaction. */
static bool take_input(Loop *loop, GError **error)
{
    DEFER_FLUSH();
    Transcript *transcript = loop->transcript;
    unsigned offer = 0;
    g_auto(McpOffer) mcp = {0};
    json_auto_t *facts = write_facts(loop, &offer, &mcp);
    g_autoptr(Transaction) transaction = store_begin(loop->store, error);
    if (!transaction || !transcript_refresh(transcript, NULL, error) ||
        !transcript_begin(transcript, offer, mcp.tools, error) ||
        (facts && !transcript_add_take(transcript, json_incref(facts), error)))
        return false;
    json_auto_t *messages = take_unread(loop, error);
    if (!messages)
        return false;
    bool added =
        has_files(messages)
            ? transcript_add_take(transcript, json_pack("{s:s, s:O}", "role", "input", "messages", messages), error)
            : add_items(loop, messages, error);
    return added && store_commit(transaction, error);
}

/* It begins again if a message is revised while its pictures are scaled. */
static bool add_waiting_input(Loop *loop, GError **error)
{
    while (json_array_size(loop->transcript->input) > 0)
        if (!add_items(loop, loop->transcript->input, error))
            return false;
    return true;
}

bool loop_add_input(Loop *loop, GError **error)
{
    return add_waiting_input(loop, error) && take_input(loop, error) && add_waiting_input(loop, error);
}
