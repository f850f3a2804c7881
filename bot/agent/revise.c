#include "bot/agent/revise.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/secret.h"
#include "base/text.h"
#include "bot/agent/loop_steps.h"
#include "bot/agent/state.h"
#include "bot/repos/coding.h"
#include "bot/store/revisions.h"
#include "bot/workspaces/attachments.h"

#define DELETED "[This message was deleted.]"
#define COMMAND_NOTE "A direct command was answered here. Its message has since been edited or deleted."

enum {
    MIN_COPIED_BYTES = 12, /* shorter words turn up by chance */
    COMPARED_BYTES = 1000, /* a summary may have shortened the rest of an item */
    WITHDRAW_TIMEOUT_S = 30,
};

/* Version 0.1.0 did not note which message an item came from. */
static bool begins_like(const char *text, const Message *message, bool is_request)
{
    json_auto_t *entry = loop_input_entry(message, is_request);
    g_autofree char *words = loop_input_words(entry);
    g_autofree char *masked = secret_mask(text);
    return strncmp(masked, words, MIN(strlen(words), COMPARED_BYTES)) == 0;
}

static bool revise_item(Store *store, json_t *item, int64_t turn, const Message *old, const Message *new)
{
    const char *text = json_get_text(item, "text", "");
    bool is_request = strstr(text, "<message from=\"") != NULL;
    bool is_its = json_object_get(item, "message")
                      ? json_get_int(item, "message", 0) == old->id
                      : (!is_request || turn == old->turn) && begins_like(text, old, is_request);
    if (!is_its)
        return false;
    json_auto_t *entry = loop_input_entry(new, is_request);
    g_autofree char *revised = loop_input_text(store, entry);
    json_object_update_new(item, json_pack("{s:o, s:I}", "text", json_text(revised), "message", (json_int_t)old->id));
    /* Scaled copies do not say which file they show. The model can still look at those that remain. */
    if (json_array_size(new->files) != json_array_size(old->files))
        json_object_set_new(item, "images", json_array());
    return true;
}

static bool revise_input(json_t *row, const Message *new)
{
    json_t *entries = json_object_get(row, "messages");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (json_get_int(entry, "id", 0) == new->id)
            return json_array_set_new(entries, i, loop_input_entry(new, json_get_int(entry, "is_request", 0))) == 0;
    }
    return false;
}

/* Reasoning may repeat the old words, and is bound to the conversation as it was. */
static bool drop_reasoning(Store *store, int64_t thread, GError **error)
{
    g_autoptr(GPtrArray) rows = revisions_reasoning_rows(store, thread, error);
    for (guint i = 0; rows && i < rows->len; i++) {
        const TranscriptRow *row = rows->pdata[i];
        json_auto_t *item = json_loads(row->item, 0, NULL);
        transcript_drop_reasoning(item);
        if (item && !revisions_set_row(store, row->id, item, error))
            return false;
    }
    return rows != NULL;
}

/* Nothing can take words out of a summary, so it goes, and the next step makes another. */
static bool replace_message(Store *store, const Message *old, const Message *new, GError **error)
{
    g_autoptr(GPtrArray) rows = revisions_message_rows(store, old->thread, error);
    int64_t first = 0;
    for (guint i = 0; rows && i < rows->len; i++) {
        const TranscriptRow *row = rows->pdata[i];
        json_auto_t *item = json_loads(row->item, 0, NULL);
        if (!(item_is(item, "input") ? revise_input(item, new) : revise_item(store, item, row->turn, old, new)))
            continue;
        if (!revisions_set_row(store, row->id, item, error))
            return false;
        first = first ?: row->id;
    }
    if (!rows || !message_replace(store, new, error))
        return false;
    return !first || (revisions_undo_summaries(store, old->thread, first, error) &&
                      drop_reasoning(store, old->thread, error) && revisions_add_one(store, old->thread, error));
}

bool revise_erase_command(Store *store, int64_t turn, GError **error)
{
    g_autoptr(Message) note = NULL;
    if (!revisions_erase_command(store, turn, error) || !message_note_of_command(store, turn, &note, error))
        return false;
    if (!note)
        return true;
    Message erased = *note;
    erased.text = COMMAND_NOTE;
    return replace_message(store, note, &erased, error);
}

/* What a revision makes of one stored message: its own, or one that brought it along as context. */
typedef struct {
    Store *store;
    const Revision *revision;
    const Message *old;
    Message new;
    bool is_own, has_remark;
} Change;

static void change_clear(Change *change)
{
    json_decref(change->new.context);
    json_decref(change->new.files);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Change, change_clear)

static bool erase_copies(const Change *change, const char *old, const char *new, GError **error)
{
    return strlen(old) < MIN_COPIED_BYTES || g_str_equal(old, DELETED) || (new &&strstr(new, old)) ||
           revisions_erase_copies(change->store, change->old->thread, old, error);
}

static bool is_the_remark(const Change *change, const json_t *entry)
{
    const Revision *revision = change->revision;
    if (json_object_get(entry, "key"))
        return g_str_equal(json_get_text(entry, "key", ""), revision->key);
    if (g_str_equal(json_get_text(entry, "author", ""), CONTEXT_SHARED))
        return change->is_own && !revision->text;
    g_autofree char *text = secret_mask(json_get_text(entry, "text", ""));
    return json_get_text(entry, "author", NULL) && g_strcmp0(text, revision->old_remark) == 0;
}

/* An edit only replaces what was there, so it cannot bring in a remark that was left out. */
static bool revise_context(Change *change, GError **error)
{
    const Revision *revision = change->revision;
    json_t *context = change->new.context;
    for (size_t i = json_array_size(context); i-- > 0;) {
        json_t *entry = json_array_get(context, i);
        if (!is_the_remark(change, entry))
            continue;
        change->has_remark = true;
        g_auto(GStrv) words_and_files = g_strsplit(json_get_text(entry, "text", ""), CONTEXT_ATTACHED, 2);
        if (!erase_copies(change, words_and_files[0] ?: "", revision->remark, error))
            return false;
        if (json_object_get(entry, "links"))
            json_object_set(entry, "links", revision->links);
        if (revision->remark)
            json_object_update_new(entry,
                                   json_pack("{s:o, s:s}", "text", json_text(revision->remark), "key", revision->key));
        else
            json_array_remove(context, i);
    }
    return true;
}

static bool is_removed(const Change *change, const json_t *file)
{
    const Revision *revision = change->revision;
    if (json_object_get(file, "key"))
        return g_str_equal(json_get_text(file, "key", ""), revision->key) &&
               !json_array_has_text(revision->sources, json_get_text(file, "source", ""));
    if (change->is_own && !revision->text && json_array_size(change->old->context) == 0)
        return true;
    return (change->is_own || change->has_remark) &&
           json_array_has_text(revision->removed_names, json_get_text(file, "name", ""));
}

static bool revise_files(Change *change, GError **error)
{
    json_t *files = change->new.files;
    for (size_t i = json_array_size(files); i-- > 0;) {
        if (!is_removed(change, json_array_get(files, i)))
            continue;
        if (!revisions_remove_file(change->store, change->old->thread, json_array_get(files, i), error))
            return false;
        json_array_remove(files, i);
    }
    return true;
}

/* One that still waits runs as it now reads. If it is deleted, or would be answered at once, it gets no turn. */
static bool revise_text(Change *change, GError **error)
{
    const Message *old = change->old;
    const char *text = change->revision->text;
    change->new.text = (char *)(text ?: DELETED);
    if (g_str_equal(old->text, change->new.text))
        return true;
    if (old->state == MESSAGE_WAITING && old->kind != MESSAGE_INSTANT) {
        MessageKind kind = text ? agent_kind_of(text) : MESSAGE_INSTANT;
        if (kind != MESSAGE_INSTANT)
            change->new.kind = kind;
        else
            change->new.state = old->kind == MESSAGE_WORDS ? MESSAGE_ASSIGNED : MESSAGE_READ;
    }
    g_autofree char *title = text_one_line(text ?: "", THREAD_MAX_TITLE);
    return thread_set_title_from(change->store, old->thread, old->id, title, error) &&
           erase_copies(change, old->text, text, error) &&
           (old->kind != MESSAGE_COMMAND || revise_erase_command(change->store, old->turn, error));
}

static bool revise_message(Store *store, const Revision *revision, const Message *old, GError **error)
{
    g_auto(Change) change = {store, revision, old, *old, .is_own = g_str_equal(old->key, revision->key)};
    change.new.context = json_deep_copy(old->context);
    change.new.files = json_deep_copy(old->files);
    change.new.links = change.is_own && old->links ? revision->links : old->links;
    if (!revise_context(&change, error) || !revise_files(&change, error) ||
        (change.is_own && !revise_text(&change, error)))
        return false;
    bool is_same = g_str_equal(old->text, change.new.text) &&
                   (!old->links || json_equal(old->links, change.new.links)) &&
                   json_array_size(old->files) == json_array_size(change.new.files) &&
                   (!old->context || json_equal(old->context, change.new.context));
    return is_same || replace_message(store, old, &change.new, error);
}

static bool revise_thread(Store *store, int64_t thread, const Revision *revision, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(store, error);
    g_autoptr(GPtrArray) messages = transaction ? messages_that_may_hold(store, thread, revision->key, error) : NULL;
    for (guint i = 0; messages && i < messages->len; i++)
        if (!revise_message(store, revision, messages->pdata[i], error))
            return false;
    return messages && store_commit(transaction, error);
}

bool agent_revise(Agent *agent, const Revision *revision, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(Thread) thread = thread_find(agent->store, revision->surface, revision->address, &cause);
    if (!thread)
        return error_is(cause, ERROR_NOT_FOUND) || fail_take(error, &cause);
    if (!revise_thread(agent->store, thread->id, revision, error))
        return false;
    conversations_changed(agent->conversations);
    if (coding_may_keep(agent->repos, &thread->workspace, NULL))
        attachments_withdraw(agent->store, agent->workspaces, &thread->workspace,
                             wait_within(wait, WITHDRAW_TIMEOUT_S));
    return true;
}
