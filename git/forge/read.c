#include "git/forge/read.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "git/forge/driver.h"

enum {
    MAX_CACHE_BYTES = 64 << 20,
    ENTRY_BYTES = 400,
    MAX_ENTRIES = 1000,
    MAX_PAGES = 200,
    MAX_LIST_MIB = 64,
    REFUSAL_KEPT_S = 300,
    MAX_HOLD_S = 3600,
    RESERVE_PERCENT = 20, /* of the rate limit, left for what people ask for */
};

struct ForgeCache {
    pthread_mutex_t lock;
    json_t *answers;  /* by request, least recently used first: {"etag", "body", "has_next", "total", "size"} */
    json_t *refusals; /* by repository and call: {"until_ms", "refusal"} */
    json_t *holds;    /* by rate_limit_key: until when nothing is polled */
    int64_t bytes;
};

ForgeCache *forge_cache_new(void)
{
    ForgeCache *cache = g_new(ForgeCache, 1);
    *cache = (ForgeCache){.answers = json_object(), .refusals = json_object(), .holds = json_object()};
    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void forge_cache_free(ForgeCache *cache)
{
    json_decref(cache->answers);
    json_decref(cache->refusals);
    json_decref(cache->holds);
    pthread_mutex_destroy(&cache->lock);
    g_free(cache);
}

static json_t *recall(ForgeCache *cache, const json_t *table, const char *key)
{
    HOLD(&cache->lock);
    return json_incref(json_object_get(table, key));
}

static void forget_answer(ForgeCache *cache, const char *key)
{
    cache->bytes -= json_get_int(json_object_get(cache->answers, key), "size", 0);
    json_object_del(cache->answers, key);
}

static void keep_answer(ForgeCache *cache, const char *key, json_t *answer)
{
    HOLD(&cache->lock);
    forget_answer(cache, key);
    json_object_set(cache->answers, key, answer);
    cache->bytes += json_get_int(answer, "size", 0);
    while (cache->bytes > MAX_CACHE_BYTES)
        forget_answer(cache, json_object_iter_key(json_object_iter(cache->answers)));
}

void forge_remember(Forge *forge, const char *key, json_t *value)
{
    json_auto_t *answer = json_pack("{s:O, s:I}", "body", value, "size",
                                    (json_int_t)json_weight(value) + (json_int_t)strlen(key) + ENTRY_BYTES);
    keep_answer(forge->cache, key, answer);
}

json_t *forge_recall(Forge *forge, const char *key)
{
    json_auto_t *answer = recall(forge->cache, forge->cache->answers, key);
    return json_incref(json_object_get(answer, "body"));
}

static json_t *read_answer(Forge *forge, ForgeRequest request, ForgeScope scope, Wait wait, GError **error)
{
    g_autofree char *key =
        g_strdup_printf("%s %s %" PRId64 " %" PRId64 " %s?%s", request.call->path, request.repo.name ?: "",
                        request.repo.id, request.number, request.item ?: "", request.query ?: "");
    json_auto_t *answer = recall(forge->cache, forge->cache->answers, key);
    /* A full last page looks the same once another follows it, so it is read without its ETag. */
    bool may_grow =
        json_array_size(json_object_get(answer, "body")) == (request.page_size ?: forge->driver->page_size) &&
        !json_get_bool(answer, "has_next", false);
    request.etag = may_grow ? NULL : json_get_text(answer, "etag", NULL);
    g_autoptr(ForgeReply) reply = forge_send_scoped(forge, &request, scope, wait, error);
    if (!reply)
        return NULL;
    if (reply->status != 304 || !answer) {
        if (!forge_reply_ok(reply))
            return or_null(forge_fail(forge, &request, reply, error));
        json_decref(answer);
        answer = json_pack("{s:o, s:O, s:b, s:I, s:I}", "etag", json_text(reply->etag), "body", reply->json, "has_next",
                           reply->has_next, "total", (json_int_t)reply->total, "size",
                           (json_int_t)json_weight(reply->json) + (json_int_t)strlen(key));
    }
    if (json_get_text(answer, "etag", NULL) && !request.read_once)
        keep_answer(forge->cache, key, answer);
    return json_steal(&answer);
}

json_t *forge_read(Forge *forge, ForgeRequest request, ForgeScope scope, Wait wait, GError **error)
{
    json_auto_t *answer = read_answer(forge, request, scope, wait, error);
    return json_incref(json_object_get(answer, "body"));
}

/* A server may make its pages smaller than was asked, so only the total or an empty page shows where a list ends. */
static bool has_more(const Forge *forge, const json_t *answer, size_t read)
{
    int64_t total = json_get_int(answer, "total", 0);
    return json_get_bool(answer, "has_next", false) ||
           (forge->driver->omits_next_link && (!total || (int64_t)read < total));
}

json_t *forge_read_list(Forge *forge, ForgeRequest request, const char *member, ForgeScope scope, Wait wait,
                        GError **error)
{
    const char *filter = request.query;
    size_t most = request.max_entries ?: MAX_ENTRIES;
    json_auto_t *all = json_array();
    for (int page = 1; page <= MAX_PAGES && json_array_size(all) < most; page++) {
        g_autofree char *query =
            g_strdup_printf("%s%s%s=%zu&page=%d", filter ?: "", filter ? "&" : "", forge->driver->page_size_parameter,
                            MIN(request.page_size ?: forge->driver->page_size, most), page);
        request.query = query;
        json_auto_t *answer = read_answer(forge, request, scope, wait, error);
        if (!answer)
            return NULL;
        json_t *body = json_object_get(answer, "body");
        json_t *entries = member && !json_is_array(body) ? json_object_get(body, member) : body;
        /* Some lists come whole, whatever page is asked for. */
        if (json_array_size(entries) == 0 || json_equal(json_array_get(entries, 0), json_array_get(all, 0)))
            break;
        json_array_extend(all, entries);
        if (json_weight(all) > MAX_LIST_MIB << 20)
            return or_null(
                fail(error, ERROR_TOO_LARGE, "%s's list is larger than %d MiB", forge->driver->title, MAX_LIST_MIB));
        if (!has_more(forge, answer, json_array_size(all)))
            break;
    }
    while (json_array_size(all) > most)
        json_array_remove(all, most);
    return json_steal(&all);
}

json_t *forge_read_optional_list(Forge *forge, ForgeRequest request, const char *member, ForgeScope scope, Wait wait,
                                 GError **error)
{
    ForgeCache *cache = forge->cache;
    g_autofree char *key = g_strdup_printf("%s %s", request.call->path, request.repo.name);
    json_auto_t *earlier = recall(cache, cache->refusals, key);
    if (json_get_int(earlier, "until_ms", 0) > now_ms())
        return or_null(fail_from_json(error, json_object_get(earlier, "refusal")));
    g_autoptr(GError) cause = NULL;
    json_t *list = forge_read_list(forge, request, member, scope, wait, &cause);
    if (error_is(cause, ERROR_PERMISSION_DENIED)) {
        HOLD(&cache->lock);
        json_object_set_new(cache->refusals, key,
                            json_pack("{s:I, s:o}", "until_ms",
                                      (json_int_t)now_ms() + (json_int_t)REFUSAL_KEPT_S * 1000, "refusal",
                                      error_to_json(cause)));
    }
    return list ? list : or_null(fail_take(error, &cause));
}

static char *rate_limit_key(const Forge *forge, ForgeRepo repo)
{
    return g_ascii_strdown(repo.name, forge->limit_is_per_owner ? (gssize)strcspn(repo.name, "/") : 0);
}

static int64_t header_number(const HttpResponse *response, const char *name)
{
    return CLAMP(g_ascii_strtoll(http_header(response, name) ?: "0", NULL, 10), 0, G_MAXUINT32);
}

void forge_note_rate_limit(Forge *forge, ForgeRepo repo, const HttpResponse *response, int64_t clock_s, int64_t pause_s)
{
    int64_t reserve = header_number(response, forge->driver->limit_header) * RESERVE_PERCENT / 100;
    if (header_number(response, forge->driver->remaining_header) < reserve)
        pause_s = MAX(pause_s, header_number(response, forge->driver->reset_header) - (clock_s ?: now_ms() / 1000) + 1);
    if (pause_s <= 0)
        return;
    g_autofree char *key = rate_limit_key(forge, repo);
    HOLD(&forge->cache->lock);
    json_object_set_new(forge->cache->holds, key, json_integer(now_ms() + MIN(pause_s, MAX_HOLD_S) * 1000));
}

bool forge_is_short_of_requests(Forge *forge, ForgeRepo repo)
{
    g_autofree char *key = rate_limit_key(forge, repo);
    HOLD(&forge->cache->lock);
    return json_get_int(forge->cache->holds, key, 0) > now_ms();
}

ForgePollPlan forge_plan_poll(ForgeItem item, const ForgePullRequest *pull)
{
    if (!pull->digest)
        return (ForgePollPlan){true, true};
    g_autofree char *key = g_strdup_printf("poll %" PRId64 " %" PRId64, item.repo.id, item.number);
    json_auto_t *last = forge_recall(item.forge, key);
    bool has_changed = !g_str_equal(json_get_text(last, "digest", ""), pull->digest);
    bool had_reviews = json_get_bool(last, "reviews", false);
    ForgePollPlan plan = {has_changed || !had_reviews, has_changed || had_reviews};
    json_auto_t *now = json_pack("{s:s, s:b}", "digest", pull->digest, "reviews", plan.reviews);
    forge_remember(item.forge, key, now);
    return plan;
}
