#include "git/forge/feeds.h"

#include "base/error.h"
#include "base/json.h"
#include "git/forge/driver.h"

enum {
    OVERLAP_S = 30,   /* a change may show in a list some time after the time that it bears */
    LONG_ANSWER = 30, /* entries */
    MAX_PAGES = 200,
};

#define DIGEST_PREFIX "digest "

typedef struct {
    Forge *forge;
    ForgeRepo repo;
    int64_t from_s; /* earlier changes have been reported */
    int64_t clock_s;
    GPtrArray *found;
    Wait wait;
} Reading;

typedef struct {
    size_t entries;
    char *tag;
    bool unchanged;
    bool unsettled; /* an entry could change again within its second, and the list would look the same */
} Answer;

static int64_t overlap_s(const Forge *forge)
{
    return OVERLAP_S + forge->driver->update_lag_s;
}

void forge_cursor_clear(ForgeCursor *cursor)
{
    for (size_t i = 0; i < FORGE_MAX_FEEDS; i++)
        g_clear_pointer(&cursor->feeds[i].tag, g_free);
}

int64_t feeds_time(const json_t *object, const char *key)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(json_get_text(object, key, ""), NULL);
    return time ? g_date_time_to_unix(time) : 0;
}

static void add_activity(GPtrArray *found, const ForgeActivity *activity)
{
    for (guint i = 0; i < found->len; i++) {
        ForgeActivity *earlier = found->pdata[i];
        if (earlier->number == activity->number && earlier->is_pull == activity->is_pull) {
            earlier->may_mention |= activity->may_mention;
            return;
        }
    }
    g_ptr_array_add(found, g_memdup2(activity, sizeof *activity));
}

static void take_entries(Reading *reading, const ForgeFeed *feed, const json_t *entries, Answer *answer)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        int64_t updated_s = feeds_time(entry, "updated_at");
        ForgeActivity activity = {0};
        if (updated_s >= reading->from_s)
            feed->parse(entry, &activity);
        if (activity.number <= 0)
            continue;
        add_activity(reading->found, &activity);
        answer->unsettled |= activity.is_pull && activity.may_mention && ABS(reading->clock_s - updated_s) <= 1;
    }
}

static char *tag_of(const ForgeReply *reply)
{
    if (reply->etag)
        return g_strdup(reply->etag);
    g_autofree char *text = json_format(reply->json);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_strconcat(DIGEST_PREFIX, digest, NULL);
}

static ForgeReply *read_page(Reading *reading, const ForgeFeed *feed, int64_t since_s, int page, const char *etag,
                             GError **error)
{
    const ForgeDriver *driver = reading->forge->driver;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(since_s);
    g_autofree char *since = g_date_time_format(time, "%Y-%m-%dT%H%%3A%M%%3A%SZ");
    g_autofree char *query = g_strdup_printf("%s%s&%s=%zu&page=%d", feed->query, since, driver->page_size_parameter,
                                             driver->page_size, page);
    ForgeRequest request = {.call = feed->call, .repo = reading->repo, .query = query, .etag = etag};
    g_autoptr(ForgeReply) reply = forge_send_scoped(reading->forge, &request, feed->scope, reading->wait, error);
    if (!reply)
        return NULL;
    reading->clock_s = reading->clock_s ?: reply->clock_s ?: now_ms() / 1000;
    if ((etag && reply->status == 304) || (forge_reply_ok(reply) && json_is_array(reply->json)))
        return g_steal_pointer(&reply);
    return or_null(forge_fail(reading->forge, &request, reply, error));
}

static bool read_pages(Reading *reading, const ForgeFeed *feed, int64_t since_s, const char *tag, Answer *answer,
                       GError **error)
{
    const char *etag = tag && !g_str_has_prefix(tag, DIGEST_PREFIX) ? tag : NULL;
    for (int page = 1; page <= MAX_PAGES; page++) {
        g_autoptr(ForgeReply) reply = read_page(reading, feed, since_s, page, page == 1 ? etag : NULL, error);
        if (!reply)
            return false;
        size_t size = json_array_size(reply->json);
        answer->entries += size;
        bool has_more = size > 0 && (reply->has_next || (int64_t)answer->entries < reply->total);
        if (page == 1) {
            answer->tag = reply->status == 304 ? g_strdup(tag) : has_more ? NULL : tag_of(reply);
            answer->unchanged = tag && g_strcmp0(tag, answer->tag) == 0;
        }
        if (!answer->unchanged)
            take_entries(reading, feed, reply->json, answer);
        if (!has_more)
            break;
    }
    return true;
}

static bool read_feed(Reading *reading, const ForgeFeed *feed, ForgeFeedState *state, GError **error)
{
    state->since_s = state->since_s ?: reading->from_s;
    Answer answer = {0};
    bool read = read_pages(reading, feed, state->since_s, state->tag, &answer, error);
    g_free(state->tag);
    state->tag = answer.tag;
    /* An ETag is of one address, so the time in it stays until the answer has grown long. */
    bool has_etag = answer.tag && !g_str_has_prefix(answer.tag, DIGEST_PREFIX);
    bool moves = answer.entries >= (has_etag ? LONG_ANSWER : 1);
    if (moves)
        state->since_s = MAX(state->since_s, reading->clock_s - overlap_s(reading->forge));
    if (answer.unsettled || (moves && has_etag))
        g_clear_pointer(&state->tag, g_free);
    return read;
}

GPtrArray *feeds_read(Forge *forge, ForgeRepo repo, const ForgeFeed *feeds, size_t count, ForgeCursor *cursor,
                      Wait wait, GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    Reading reading = {forge, repo, MAX(cursor->seen_s - overlap_s(forge), 1), .found = found, .wait = wait};
    for (size_t i = 0; i < count; i++)
        if (!read_feed(&reading, &feeds[i], &cursor->feeds[i], error))
            return NULL;
    cursor->seen_s = reading.clock_s;
    return g_steal_pointer(&found);
}
