#include "bot/chat/slack/messages.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "bot/chat/slack/markdown.h"
#include "bot/config/settings.h"
#include "bot/store/threads.h"

#define METADATA_TYPE "thimble_post"

enum { SECTION_BYTES = 2900, SUMMARY_BYTES = 3800, LABEL_BYTES = 75, CLOCK_SKEW_MS = 3600 * 1000, SETTLING_PAUSES = 5 };
enum { APP_NAME_BYTES = 120 };

SlackThread slack_thread_at(const char *address)
{
    SlackThread thread = {0};
    size_t length = strcspn(address, ":");
    g_strlcpy(thread.channel, address, MIN(length + 1, sizeof thread.channel));
    const char *root = address + length + (address[length] == ':');
    g_strlcpy(thread.root, root, MIN(strcspn(root, THREAD_OPENING_MARK) + 1, sizeof thread.root));
    return thread;
}

char *slack_thread_link(const SlackApi *api, const SlackThread *thread)
{
    if (!g_str_has_prefix(api->team_url, "https://"))
        return NULL;
    GString *message = g_string_new(thread->root);
    g_string_replace(message, ".", "", 0);
    g_autofree char *digits = g_string_free(message, FALSE);
    return g_strdup_printf("%s%sarchives/%s/p%s", api->team_url, g_str_has_suffix(api->team_url, "/") ? "" : "/",
                           thread->channel, digits);
}

int64_t slack_ts_us(const char *ts)
{
    if (!g_regex_match(REGEX("\\A[0-9]{1,12}\\.[0-9]{6}\\z", G_REGEX_RAW), ts, 0, NULL))
        return 0;
    char *dot = NULL;
    int64_t seconds = g_ascii_strtoll(ts, &dot, 10);
    return seconds * G_USEC_PER_SEC + g_ascii_strtoll(dot + 1, NULL, 10);
}

char *slack_ts_at(int64_t at_ms)
{
    return g_strdup_printf("%010" PRId64 ".%03d000", at_ms / 1000, (int)(at_ms % 1000));
}

json_t *slack_thread_read(SlackApi *api, const SlackThread *thread, const char *after, Priority priority,
                          GError **error)
{
    json_t *args = json_pack("{ss ss ss* sb}", "channel", thread->channel, "ts", thread->root, "oldest", after,
                             "include_all_metadata", true);
    json_auto_t *pages = slack_list_take(api, "conversations.replies", args, "messages", priority, error);
    json_t *messages = pages ? json_array() : NULL;
    /* Slack may repeat the root on every page, whatever the bounds. */
    const char *last = after ? after : "";
    for (size_t i = 0; i < json_array_size(pages); i++) {
        const char *ts = json_get_text(json_array_get(pages, i), "ts", "");
        if (strcmp(ts, last) > 0) {
            json_array_append(messages, json_array_get(pages, i));
            last = ts;
        }
    }
    return messages;
}

bool slack_is_ours(const SlackApi *api, const json_t *message)
{
    return g_strcmp0(json_get_text(message, "user", NULL), api->bot_user) == 0 ||
           g_strcmp0(json_get_text(message, "bot_id", NULL), api->bot_id) == 0;
}

bool slack_is_foreign_app(const SlackApi *api, const json_t *message)
{
    const char *team = json_get_text(json_object_get(message, "bot_profile"), "team_id",
                                     json_get_text(message, "user_team", json_get_text(message, "team", api->team_id)));
    return !g_str_equal(team, api->team_id) && !g_str_equal(team, api->enterprise_id);
}

char *slack_app_name(const json_t *message)
{
    const char *app = json_get_text(json_object_get(message, "bot_profile"), "name", "An app");
    return text_one_line(json_get_text(message, "username", app), APP_NAME_BYTES);
}

const char *slack_app_id(const json_t *message)
{
    return json_get_text(message, "app_id", json_get_text(json_object_get(message, "bot_profile"), "app_id", NULL));
}

json_t *slack_plain_text(const char *text, size_t limit)
{
    g_autofree char *safe = markdown_defuse(text);
    g_autofree char *clipped = text_clip(safe, limit);
    return json_pack("{ss ss sb}", "type", "plain_text", "text", *clipped ? clipped : " ", "emoji", false);
}

json_t *slack_button(const char *label, const char *value, const char *style)
{
    bool styled = g_strcmp0(style, "primary") == 0 || g_strcmp0(style, "danger") == 0;
    return json_pack("{ss so ss ss ss*}", "type", "button", "text", slack_plain_text(label, LABEL_BYTES), "action_id",
                     value, "value", value, "style", styled ? style : NULL);
}

json_t *slack_summary(const char *text)
{
    g_autofree char *safe = markdown_defuse(text);
    g_autoptr(GString) escaped = g_string_new(safe);
    text_replace(escaped, "```", "");
    text_replace(escaped, "**", "");
    text_replace(escaped, "&", "&amp;");
    text_replace(escaped, "<", "&lt;");
    text_replace(escaped, ">", "&gt;");
    g_autofree char *clipped = text_clip(g_strstrip(escaped->str), SUMMARY_BYTES);
    return json_string(clipped);
}

char *slack_post(SlackApi *api, const SlackThread *thread, const SlackMessage *message, Priority priority,
                 GError **error)
{
    json_auto_t *summary = slack_summary(message->summary);
    json_t *args =
        json_pack("{ss ss* ss+ sO sb sb sb s{ss s{ss}}}", "channel", thread->channel, "thread_ts",
                  *thread->root ? thread->root : NULL, "text", message->mention ?: "", json_string_value(summary),
                  "blocks", message->blocks, "mrkdwn", false, "unfurl_links", false, "unfurl_media", false, "metadata",
                  "event_type", METADATA_TYPE, "event_payload", "key", message->key);
    json_auto_t *reply = slack_call_for_take(api, thread->person, "chat.postMessage", args, priority, error);
    return reply ? g_strdup(json_get_text(reply, "ts", "")) : NULL;
}

static json_t *plain_sections(const char *part)
{
    json_t *blocks = json_array();
    g_auto(GStrv) pieces = markdown_split(part, SECTION_BYTES);
    for (char **piece = pieces; *piece; piece++)
        json_array_append_new(blocks,
                              json_pack("{ss so}", "type", "section", "text", slack_plain_text(*piece, SECTION_BYTES)));
    return blocks;
}

static json_t *context_block(const char *line)
{
    return json_pack("{ss s[o]}", "type", "context", "elements", slack_plain_text(line, SECTION_BYTES));
}

static char *post_blocks_take(SlackApi *api, const SlackThread *thread, const SlackPart *part, json_t *blocks,
                              Priority priority, GError **error)
{
    json_auto_t *owned = blocks;
    g_autofree char *mention = part->notify ? g_strdup_printf("<@%s> ", part->notify) : NULL;
    if (mention)
        json_array_insert_new(owned, 0,
                              json_pack("{ss s{ss ss}}", "type", "section", "text", "type", "mrkdwn", "text", mention));
    if (part->above)
        json_array_insert_new(owned, 0, context_block(part->above));
    if (part->below)
        json_array_append_new(owned, context_block(part->below));
    if (json_array_size(part->buttons) > 0)
        json_array_append_new(owned, json_pack("{ss sO}", "type", "actions", "elements", part->buttons));
    g_autofree char *summary = g_strjoin("\n\n", part->markdown, part->below, NULL);
    return slack_post(api, thread, &(SlackMessage){part->key, summary, owned, mention}, priority, error);
}

char *slack_post_markdown(SlackApi *api, const SlackThread *thread, const SlackPart *part, Priority priority,
                          GError **error)
{
    g_autoptr(GError) problem = NULL;
    /* Again, since a cut can make "@here" of "@heredoc". */
    g_autofree char *safe = markdown_defuse(part->markdown);
    json_t *blocks = *safe ? json_pack("[{ss ss}]", "type", "markdown", "text", safe) : json_array();
    char *ts = post_blocks_take(api, thread, part, blocks, priority, &problem);
    if (ts || !error_is(problem, ERROR_INVALID))
        return ts ?: or_null(fail_take(error, &problem));
    log_warn("%s; sending the message as plain text", problem->message);
    return post_blocks_take(api, thread, part, plain_sections(part->markdown), priority, error);
}

json_t *slack_tell(SlackApi *api, const char *place, const char *text, GError **error)
{
    json_t *args =
        json_pack("{ss ss sb sb}", "channel", place, "text", text, "unfurl_links", false, "unfurl_media", false);
    return slack_call_take(api, "chat.postMessage", args, PRIORITY_URGENT, error);
}

bool slack_tell_person(SlackApi *api, const char *person, const char *text, GError **error)
{
    json_auto_t *sent = slack_tell(api, person + strlen(SLACK_PERSON), text, error);
    return sent != NULL;
}

static json_t *read_channel(SlackApi *api, const char *channel, const char *after, Priority priority, GError **error)
{
    json_t *args = json_pack("{ss ss sb}", "channel", channel, "oldest", after, "include_all_metadata", true);
    return slack_list_take(api, "conversations.history", args, "messages", priority, error);
}

bool slack_find_post(SlackApi *api, const SlackThread *thread, const char *key, int64_t tried_ms, Priority priority,
                     char **ts, GError **error)
{
    g_autofree char *after = slack_ts_at(tried_ms - CLOCK_SKEW_MS);
    g_autoptr(GError) problem = NULL;
    json_auto_t *messages = *thread->root ? slack_thread_read(api, thread, after, priority, &problem)
                                          : read_channel(api, thread->channel, after, priority, &problem);
    /* Where the thread cannot be read at all, saying something twice is better than never. */
    if (!messages)
        return !slack_may_retry(problem) || fail_take(error, &problem);
    for (size_t i = 0; i < json_array_size(messages) && !*ts; i++) {
        const json_t *message = json_array_get(messages, i);
        const json_t *payload = json_object_get(json_object_get(message, "metadata"), "event_payload");
        if (slack_is_ours(api, message) && g_str_equal(json_get_text(payload, "key", ""), key))
            *ts = g_strdup(json_get_text(message, "ts", ""));
    }
    return true;
}

double slack_settling_s(const SlackApi *api, int64_t tried_ms)
{
    int64_t span_ms = SETTLING_PAUSES * setting_number(api->config, SETTING_slack_retry_ms);
    int64_t passed_ms = now_ms() - tried_ms;
    return passed_ms < 0 || passed_ms >= span_ms ? 0 : (double)(span_ms - passed_ms) / 1000;
}
