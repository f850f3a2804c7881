#include "bot/chat/slack/revision.h"

#include "base/error.h"
#include "base/json.h"
#include "base/secret.h"
#include "bot/agent/revise.h"
#include "bot/chat/slack/extras.h"
#include "bot/chat/slack/markup.h"

static bool has_subtype(const json_t *message, const char *subtype)
{
    return g_str_equal(json_get_text(message, "subtype", ""), subtype);
}

bool revision_is_event(const json_t *event)
{
    return has_subtype(event, "message_changed") || has_subtype(event, "message_deleted");
}

/* A file that was deleted alone stays in its message as a tombstone. */
static json_t *file_ids(const json_t *message)
{
    json_t *ids = json_array();
    json_auto_t *files = extras_files(message);
    for (size_t i = 0; i < json_array_size(files); i++)
        if (!g_str_equal(json_get_text(json_array_get(files, i), "mode", ""), "tombstone"))
            json_array_append(ids, json_object_get(json_array_get(files, i), "id"));
    return ids;
}

/* A link's preview or a new reply changes a message too. An app's words may all be in its blocks. */
static bool is_edit(const json_t *before, const json_t *after)
{
    if (!before)
        return json_object_get(after, "edited") != NULL;
    json_auto_t *old_files = file_ids(before);
    json_auto_t *files = file_ids(after);
    return json_get_text(after, "bot_id", NULL) || !json_equal(old_files, files) ||
           !g_str_equal(json_get_text(before, "text", ""), json_get_text(after, "text", ""));
}

static json_t *masked_message(const Event *shared, const char *address, const char *ts, const json_t *message)
{
    json_t *masked = secret_mask_json(message);
    g_autofree char *text = agent_mask_message(shared->agent, address, ts, json_get_text(message, "text", ""));
    json_object_set_new(masked, "text", json_text(text));
    return masked;
}

bool revision_store(const Event *shared, const json_t *event, char **address, GError **error)
{
    const json_t *before = json_object_get(event, "previous_message"), *message = json_object_get(event, "message");
    /* A thread's first message becomes a tombstone if it has replies. */
    bool is_deletion = has_subtype(event, "message_deleted") || has_subtype(message, "tombstone");
    const char *ts = json_get_text(event, "deleted_ts", json_get_text(message, "ts", json_get_text(before, "ts", "")));
    const char *root = json_get_text(message, "thread_ts", json_get_text(before, "thread_ts", ts));
    if (slack_is_ours(shared->api, message ?: before) || !(is_deletion || is_edit(before, message)))
        return true;
    if (!slack_revisions_find_thread(shared->store, json_get_text(event, "channel", ""), ts, root, address, error))
        return false;
    if (!*address)
        return true;
    json_auto_t *masked_before = secret_mask_json(before);
    json_auto_t *after = masked_message(shared, *address, ts, is_deletion ? NULL : message);
    SlackRevision revision = {.address = *address, .ts = (char *)ts, .before = masked_before, .after = after};
    return slack_revisions_add(shared->store, &revision,
                               json_get_text(event, "event_ts", json_get_text(event, "ts", "")), error);
}

static json_t *removed_names(const json_t *before, const json_t *kept_ids)
{
    json_t *names = json_array();
    json_auto_t *files = extras_files(before);
    for (size_t i = 0; i < json_array_size(files); i++)
        if (!json_array_has_text(kept_ids, json_get_text(json_array_get(files, i), "id", "")))
            json_array_append(names, json_object_get(json_array_get(files, i), "name"));
    return names;
}

static bool hand_over(const Event *shared, const SlackRevision *revision, GError **error)
{
    const json_t *before = revision->before, *after = revision->after;
    g_autofree char *text = after ? people_read_markup(shared->people, json_get_text(after, "text", "")) : NULL;
    g_autofree char *remark = after ? event_remark_of(shared->people, after) : NULL;
    g_autofree char *old_remark = before ? event_remark_of(shared->people, before) : NULL;
    json_auto_t *sources = file_ids(after);
    json_auto_t *names = removed_names(before, sources);
    json_auto_t *links = markup_links(json_get_text(after, "text", ""));
    const Revision change = {SLACK_SURFACE, revision->address, revision->ts, text, remark,
                             old_remark,    sources,           names,        links};
    return agent_revise(shared->agent, &change, shared->api->wait, error);
}

bool revision_apply(const Event *shared, const SlackRevision *revision, GError **error)
{
    return hand_over(shared, revision, error) && slack_revisions_finish(shared->store, revision->id, error);
}

/* Erasing cannot be undone, so a message counts as deleted only if the list plainly is the whole thread: from its root,
 * with an answer of ours, to the request. */
static bool is_whole(const Event *event, json_t *by_ts)
{
    bool has_answer = false;
    for (void *each = json_object_iter(by_ts); each; each = json_object_iter_next(by_ts, each))
        has_answer |= slack_is_ours(event->api, json_object_iter_value(each));
    SlackThread thread = slack_thread_at(event->address);
    return has_answer && json_object_get(by_ts, thread.root) && json_object_get(by_ts, event->row->ts);
}

/* `message` is NULL if Slack no longer has it. */
static bool follow_missed(const Event *event, const char *ts, const json_t *message, GError **error)
{
    bool is_deletion = !message || has_subtype(message, "tombstone");
    json_auto_t *files = extras_files(message), *kept = file_ids(message);
    if (!is_deletion && !json_object_get(message, "edited") && json_array_size(kept) == json_array_size(files))
        return true;
    json_auto_t *after = masked_message(event, event->address, ts, is_deletion ? NULL : message);
    const SlackRevision revision = {.address = (char *)event->address, .ts = (char *)ts, .after = after};
    if (!slack_revisions_change_events(event->store, &revision, error) || !hand_over(event, &revision, error))
        return false;
    work_queue_add(event->erasure, ERASURE);
    return true;
}

bool revision_follow_missed(const Event *event, GError **error)
{
    g_auto(GStrv) kept = slack_revisions_kept_messages(event->store, event->address, event->row->ts, error);
    if (!kept || !*kept)
        return kept != NULL;
    SlackThread thread = slack_thread_at(event->address);
    g_autoptr(GError) problem = NULL;
    json_auto_t *messages = slack_thread_read(event->api, &thread, NULL, PRIORITY_URGENT, &problem);
    if (!messages)
        return !event_should_retry(event, problem) || fail_take(error, &problem);
    json_auto_t *by_ts = json_object();
    for (size_t i = 0; i < json_array_size(messages); i++)
        json_object_set(by_ts, json_get_text(json_array_get(messages, i), "ts", ""), json_array_get(messages, i));
    bool whole = is_whole(event, by_ts);
    for (char **ts = kept; *ts; ts++)
        if ((whole || json_object_get(by_ts, *ts)) && !follow_missed(event, *ts, json_object_get(by_ts, *ts), error))
            return false;
    return true;
}
