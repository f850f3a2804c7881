#include "workspace/gateway/downloader/lookahead.h"

#include "workspace/gateway/downloader/answer.h"
#include "workspace/gateway/downloader/freshness.h"
#include "workspace/gateway/downloader/headers.h"

enum {
    MAX_AT_ONCE = 5,
    MAX_AHEAD = 16, /* so many checks are wasted, at most, on an install that goes another way */
    MAX_PAGES = 1000,
    CONFIRMED_US = 30 * G_USEC_PER_SEC,
};

typedef struct {
    Download *download;
    char *key;
    Answer *answer; /* while it is being checked */
    int64_t begun_us;
    bool confirmed;
} Check;

struct Lookahead {
    AnswerSpec spec;
    Download *first;
    char *list_key;
    GPtrArray *expected, *asked; /* of targets */
    unsigned next;               /* in `expected` */
    GPtrArray *checks;           /* begun, and not yet asked for */
};

static void check_free(void *data)
{
    Check *check = data;
    answer_free(check->answer);
    download_free(check->download);
    g_free(check->key);
    g_free(check);
}

Lookahead *lookahead_new(const Origin *origin, DownloadCache *cache, const Download *first, void (*changed)(void *data),
                         void *data)
{
    Lookahead *lookahead = g_new(Lookahead, 1);
    *lookahead = (Lookahead){
        .spec = {.origin = origin, .cache = cache, .changed = changed, .data = data},
        .first = download_sibling(origin, first, first->target, NULL),
        .asked = headers_new(),
        .checks = g_ptr_array_new_with_free_func(check_free),
    };
    g_autofree char *key = freshness_key(origin, lookahead->first);
    lookahead->list_key = g_strconcat("after-", key, NULL);
    /* The list is kept as the header lines of a file with no body. */
    g_autoptr(CachedFile) list = cached_file_open(cache, lookahead->list_key);
    lookahead->expected = list ? g_ptr_array_ref(list->headers) : headers_new();
    return lookahead;
}

void lookahead_free(Lookahead *lookahead)
{
    if (!lookahead)
        return;
    if (lookahead->asked->len > 0) {
        g_autoptr(CacheWriter) list = cache_writer_new(lookahead->spec.cache, lookahead->list_key, lookahead->asked);
        cache_writer_commit(list);
    }
    g_ptr_array_unref(lookahead->checks);
    g_ptr_array_unref(lookahead->expected);
    g_ptr_array_unref(lookahead->asked);
    download_free(lookahead->first);
    g_free(lookahead->list_key);
    g_free(lookahead);
}

static bool was_asked(Lookahead *lookahead, const char *target)
{
    return g_ptr_array_find_with_equal_func(lookahead->asked, target, g_str_equal, NULL);
}

/* Returns whether it is still running. */
static bool advance(Check *check)
{
    g_autoptr(GString) unwanted = g_string_new(NULL);
    AnswerState state = ANSWER_MORE;
    while (check->answer && state == ANSWER_MORE)
        state = answer_read(check->answer, g_string_truncate(unwanted, 0), NULL);
    if (check->answer && state != ANSWER_WAITING) {
        check->confirmed = state == ANSWER_ENDED && answer_is_kept(check->answer);
        g_clear_pointer(&check->answer, answer_free);
    }
    return check->answer != NULL;
}

static Check *find_check(const Lookahead *lookahead, const Download *download)
{
    g_autofree char *key = freshness_key(lookahead->spec.origin, download);
    for (unsigned i = 0; i < lookahead->checks->len; i++)
        if (g_strcmp0(((Check *)lookahead->checks->pdata[i])->key, key) == 0)
            return lookahead->checks->pdata[i];
    return NULL;
}

bool lookahead_is_checking(Lookahead *lookahead, const Download *download)
{
    Check *check = find_check(lookahead, download);
    return check && advance(check);
}

bool lookahead_take(Lookahead *lookahead, const Download *download)
{
    if (lookahead->asked->len < MAX_PAGES && !was_asked(lookahead, download->target))
        g_ptr_array_add(lookahead->asked, g_strdup(download->target));
    Check *check = find_check(lookahead, download);
    bool confirmed = check && check->confirmed && g_get_monotonic_time() - check->begun_us < CONFIRMED_US;
    g_ptr_array_remove(lookahead->checks, check);
    return confirmed;
}

/* The list came from a workspace, so each target passes the rules again. */
static bool begin_check(Lookahead *lookahead, const char *target)
{
    AnswerSpec spec = lookahead->spec;
    Download *download =
        was_asked(lookahead, target) ? NULL : download_sibling(spec.origin, lookahead->first, target, NULL);
    if (!download)
        return false;
    spec.download = download;
    Check *check = g_new(Check, 1);
    *check =
        (Check){download, freshness_key(spec.origin, download), answer_begin(&spec), g_get_monotonic_time(), false};
    g_ptr_array_add(lookahead->checks, check);
    return advance(check);
}

void lookahead_run(Lookahead *lookahead)
{
    unsigned running = 0;
    for (unsigned i = 0; i < lookahead->checks->len; i++)
        running += advance(lookahead->checks->pdata[i]);
    while (running < MAX_AT_ONCE && lookahead->checks->len < MAX_AHEAD && lookahead->next < lookahead->expected->len)
        running += begin_check(lookahead, lookahead->expected->pdata[lookahead->next++]);
}
