/* The second stage for a message: what else was said in the thread, and the attached files. */
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/revise.h"
#include "bot/chat/slack/download.h"
#include "bot/chat/slack/event.h"
#include "bot/chat/slack/extras.h"
#include "bot/chat/slack/markup.h"
#include "bot/chat/slack/revision.h"

enum { MAX_CONTEXT_MESSAGES = 50, CONTEXT_MESSAGE_BYTES = 8000, MAX_CONTEXT_FILES = 5, NAME_BYTES = 120 };
enum { TABLE_MESSAGE_BYTES = 90000 }; /* enough for the largest table that Slack takes, with its links */
enum { LARGE_FILE_BYTES = 4 << 20, OTHER_DOWNLOAD_S = 20, QUICK_FAILURE_S = 300 };

typedef struct {
    const Event *event;
    json_t *context, *files;
    size_t context_files;
} Request;

static char *bound(const char *text)
{
    return text_head_tail(text, extras_have_table(text) ? TABLE_MESSAGE_BYTES : CONTEXT_MESSAGE_BYTES);
}

/* No author means a remark of our own: anybody can call themselves Thimble. */
static void add_context(Request *request, const char *author, const char *text)
{
    g_autofree char *bounded = bound(text);
    if (*bounded)
        json_array_append_new(request->context, json_pack("{so ss}", "author", json_text(author), "text", bounded));
}

/* One person's large files go one at a time, unless one hangs, which bounds the disk that they take at once. */
static json_t *download(const Event *event, const json_t *file, GError **error)
{
    g_autoptr(HeldKey) held = NULL;
    if (json_get_int(file, "size", INT64_MAX) > LARGE_FILE_BYTES)
        held = keyed_lock_acquire(event->large_downloads, event->row->user,
                                  wait_within(event->api->wait, OTHER_DOWNLOAD_S), NULL);
    return slack_download(event->api, event->store, file, error);
}

/* A file that cannot be read is explained to the model and, if the request itself came with it, to the person. */
static bool add_file(Request *request, const json_t *file, const char *ts, GError **error)
{
    const Event *event = request->event;
    bool own = g_str_equal(ts, event->row->ts);
    g_autoptr(GError) problem = NULL;
    Wait quick = wait_seconds(QUICK_FAILURE_S, NULL);
    json_t *stored = download(event, file, &problem);
    if (stored) {
        json_object_update_new(stored, json_pack("{ss ss}", "key", ts, "source", json_get_text(file, "id", "")));
        return json_array_append_new(request->files, stored) == 0;
    }
    /* The thread hears nothing meanwhile. So a download that goes silent gets one more try, and one that drags none. */
    bool hangs = !wait_check(quick, NULL) || (error_is(problem, ERROR_TIMED_OUT) && event->failures > 0);
    if (event_should_retry(event, problem) && (!hangs || !wait_check(event->api->wait, NULL)))
        return fail_take(error, &problem);
    g_autofree char *name = text_one_line(json_get_text(file, "name", "a file"), NAME_BYTES);
    fail_prefix(&problem, "could not read the attachment %s", name);
    add_context(request, NULL, problem->message);
    return !own || event_refuse(event, json_get_text(file, "id", "file"), problem, error);
}

/* The member's id, also if they posted through an app. NULL for an app's own message. */
static const char *writer_of(People *people, const json_t *message)
{
    const char *user = json_get_text(message, "user", NULL);
    Standing standing;
    if (!user || !json_get_text(message, "bot_id", NULL))
        return user;
    return people_standing(people, user, PEOPLE_FRESH_S, &standing, NULL) && standing.active ? user : NULL;
}

static char *author_of(People *people, const json_t *message, const char *writer)
{
    if (!writer) {
        g_autofree char *name = slack_app_name(message);
        return g_strconcat(name, " (app)", NULL);
    }
    char *name = people_name(people, writer);
    return name ? name : g_strdup("Someone");
}

static char *read_words(People *people, const char *text, const char *extras)
{
    g_autofree char *markup = strstr(extras, text) ? g_strdup(extras) : g_strjoin("\n", text, extras, NULL);
    return people_read_markup(people, markup);
}

char *event_read_remark(People *people, const char *text, const char *extras)
{
    g_autofree char *typed = read_words(people, text, extras);
    return bound(g_strchug(typed));
}

char *event_remark_of(People *people, const json_t *message)
{
    g_autofree char *extras = extras_markup(message);
    g_autofree char *typed = read_words(people, json_get_text(message, "text", ""), extras);
    g_autoptr(GString) said = g_string_new(typed);
    json_auto_t *files = extras_files(message);
    for (size_t i = 0; i < json_array_size(files); i++)
        g_string_append_printf(said, CONTEXT_ATTACHED "%s]", json_get_text(json_array_get(files, i), "name", "a file"));
    return bound(g_strchug(said->str));
}

static bool add_message(Request *request, const json_t *message, GError **error)
{
    const char *ts = json_get_text(message, "ts", "");
    const char *writer = writer_of(request->event->people, message);
    g_autofree char *person = writer ? g_strconcat(SLACK_PERSON, writer, NULL) : NULL;
    g_autofree char *author = author_of(request->event->people, message, writer);
    g_autofree char *said = event_remark_of(request->event->people, message);
    json_auto_t *links = writer ? markup_links(json_get_text(message, "text", "")) : NULL;
    if (*said)
        json_array_append_new(request->context, json_pack("{so ss ss ss* sO*}", "author", json_text(author), "text",
                                                          said, "key", ts, "person", person, "links", links));
    json_auto_t *files = extras_files(message);
    for (size_t i = 0; i < json_array_size(files) && request->context_files++ < MAX_CONTEXT_FILES; i++)
        if (!add_file(request, json_array_get(files, i), ts, error))
            return false;
    return true;
}

/* What is said to Thimble reaches the model as a message of its own, even if its event is still on the way. */
static bool is_context(const Event *event, const json_t *message, const json_t *addressed)
{
    const char *ts = json_get_text(message, "ts", "");
    bool to_thimble = json_array_has_text(addressed, ts) || event->payload.direct ||
                      markup_mentions(json_get_text(message, "text", ""), event->api->bot_user);
    return strcmp(ts, event->row->ts) < 0 && !slack_is_ours(event->api, message) &&
           (!to_thimble || !writer_of(event->people, message));
}

/* Someone whom Slack will not describe counts as an outsider. */
static bool find_outsider(const Event *event, const json_t *message, bool *outsider, GError **error)
{
    const char *user = json_get_text(message, "user", NULL);
    Standing standing = {0};
    g_autoptr(GError) problem = NULL;
    bool known = user && people_standing(event->people, user, PEOPLE_FRESH_S, &standing, &problem);
    if (json_get_text(message, "bot_id", NULL) || !user)
        *outsider = slack_is_foreign_app(event->api, message) || (standing.active && standing.outsider);
    else
        *outsider = !known || standing.outsider;
    return !problem || !event_should_retry(event, problem) || fail_take(error, &problem);
}

/* What guests and other organisations write or attach never reaches the model, unless a member repeats it. */
static json_t *choose_messages(Request *request, const json_t *messages, const json_t *addressed, GError **error)
{
    const Event *event = request->event;
    json_auto_t *chosen = json_array();
    json_auto_t *authors = json_object();
    for (size_t i = 0; i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i);
        if (!is_context(event, message, addressed))
            continue;
        json_array_append(chosen, message);
        if (json_get_text(message, "user", NULL))
            json_object_set_new(authors, json_get_text(message, "user", ""), json_true());
    }
    g_autoptr(GError) problem = NULL;
    if (!people_prefetch_all(event->people, authors, PEOPLE_FRESH_S, &problem) && event_should_retry(event, problem))
        return or_null(fail_take(error, &problem));
    size_t count = json_array_size(chosen);
    for (size_t i = count; i-- > 0;) {
        bool outsider = true;
        if (!find_outsider(event, json_array_get(chosen, i), &outsider, error))
            return NULL;
        if (outsider)
            json_array_remove(chosen, i);
    }
    if (json_array_size(chosen) < count)
        add_context(request, NULL,
                    "Messages from guests, from other organisations or from unknown authors are left out");
    return json_steal(&chosen);
}

static bool add_messages(Request *request, const json_t *messages, const json_t *addressed, GError **error)
{
    json_auto_t *chosen = choose_messages(request, messages, addressed, error);
    if (!chosen)
        return false;
    /* Of a long thread, the first message and the latest say the most. */
    size_t count = json_array_size(chosen);
    size_t left_out = count > MAX_CONTEXT_MESSAGES ? count - MAX_CONTEXT_MESSAGES : 0;
    for (size_t i = 0; i < count; i += i == 0 ? left_out + 1 : 1) {
        if (!add_message(request, json_array_get(chosen, i), error))
            return false;
        g_autofree char *gap = i == 0 && left_out ? g_strdup_printf("%zu messages left out", left_out) : NULL;
        if (gap)
            add_context(request, NULL, gap);
    }
    return true;
}

static bool add_thread(Request *request, GError **error)
{
    const Event *event = request->event;
    SlackThread thread = slack_thread_at(event->address);
    if (g_str_equal(thread.root, event->row->ts))
        return true;
    g_autoptr(GPtrArray) since = slack_events_since_request(event->store, event->address, event->row->ts, error);
    if (!since)
        return false;
    bool spans_gap = since->len > 0 && ((const SlackEventRow *)since->pdata[0])->received_ms < event->gap_ms;
    if (spans_gap && !revision_follow_missed(event, error))
        return false;
    const char *after = NULL;
    json_auto_t *addressed = json_array();
    for (guint i = 0; i < since->len; i++) {
        const SlackEventRow *row = since->pdata[i];
        if (row->verdict == VERDICT_WORDS)
            after = row->ts;
        if (row->verdict != VERDICT_NONE && row->verdict != VERDICT_ASIDE && row->verdict != VERDICT_APP)
            json_array_append_new(addressed, json_string(row->ts));
    }
    /* A plain follow-up with nothing in between saves the call. */
    if (after && json_array_size(addressed) == since->len && !event->payload.mention)
        return true;
    g_autoptr(GError) problem = NULL;
    json_auto_t *messages = slack_thread_read(event->api, &thread, after, PRIORITY_URGENT, &problem);
    if (messages)
        return add_messages(request, messages, addressed, error);
    if (event_should_retry(event, problem))
        return fail_take(error, &problem);
    fail_prefix(&problem, "could not read the thread's earlier messages");
    add_context(request, NULL, problem->message);
    return true;
}

static bool refuse_further_files(Request *request, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    fail(&refusal, ERROR_TOO_LARGE,
         "only the first %d files of a message are read" NEXT_STEP
         "Send the others in another message, or all in one archive.",
         MESSAGE_MAX_FILES);
    add_context(request, NULL, refusal->message);
    return event_refuse(request->event, "files", refusal, error);
}

static bool gather(Request *request, GError **error)
{
    const Event *event = request->event;
    if (event->row->verdict == VERDICT_WORDS && !add_thread(request, error))
        return false;
    g_autofree char *shared = people_read_markup(event->people, event->payload.extras);
    add_context(request, CONTEXT_SHARED, shared);
    const json_t *files = event->payload.files;
    for (size_t i = 0; i < MIN(json_array_size(files), MESSAGE_MAX_FILES); i++)
        if (!add_file(request, json_array_get(files, i), event->row->ts, error))
            return false;
    return json_array_size(files) <= MESSAGE_MAX_FILES || refuse_further_files(request, error);
}

static bool hand_over(const Request *request, GError **error)
{
    const Event *event = request->event;
    g_autofree char *typed = people_read_markup(event->people, event->payload.text);
    bool empty = !*typed && json_array_size(request->files) == 0;
    if (empty && json_array_size(event->payload.files) > 0)
        return event_finish(event, VERDICT_DROPPED, error);
    /* A bare mention under a discussion asks for a look at it; anywhere else, what Thimble can do. */
    const char *bare = json_array_size(request->context) > 0 ? "Have a look at the messages above." : "help";
    bool refused = false;
    return event_submit(event, empty ? bare : typed, request->files, request->context, &refused, error) &&
           event_finish(event, refused ? VERDICT_DROPPED : event->row->verdict, error);
}

bool event_prepare(const Event *event, GError **error)
{
    json_auto_t *context = json_array();
    json_auto_t *files = json_array();
    Request request = {.event = event, .context = context, .files = files};
    return gather(&request, error) && hand_over(&request, error);
}
