#include "bot/conversation/posts.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/secret.h"
#include "base/text.h"
#include "bot/store/files.h"
#include "bot/store/mentions.h"

enum { MAX_POST_BYTES = 200000 };

typedef struct {
    void (*changed)(void *data, int64_t thread);
    void *data;
} Watcher;

struct Conversations {
    Store *store;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t changes;
    GSList *surfaces;
    GSList *watchers;
    GHashTable *progress; /* thread id to JSON */
};

static void release_json(void *value)
{
    json_decref(value);
}

Conversations *conversations_new(Store *store)
{
    Conversations *conversations = g_new(Conversations, 1);
    *conversations =
        (Conversations){.store = store,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER,
                        .progress = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, release_json)};
    return conversations;
}

void conversations_free(Conversations *conversations)
{
    if (!conversations)
        return;
    g_slist_free(conversations->surfaces);
    g_slist_free_full(conversations->watchers, g_free);
    g_hash_table_unref(conversations->progress);
    g_free(conversations);
}

void surface_attach(Conversations *conversations, const Surface *surface)
{
    HOLD(&conversations->lock);
    conversations->surfaces = g_slist_prepend(conversations->surfaces, (void *)surface);
}

void surface_detach(Conversations *conversations, const Surface *surface)
{
    HOLD(&conversations->lock);
    conversations->surfaces = g_slist_remove(conversations->surfaces, surface);
}

static const Surface *find_surface(const Conversations *conversations, const char *name)
{
    for (const GSList *link = conversations->surfaces; link; link = link->next)
        if (g_str_equal(((const Surface *)link->data)->name, name))
            return link->data;
    return NULL;
}

static void count_change(Conversations *conversations, int64_t thread)
{
    conversations->changes++;
    pthread_cond_broadcast(&conversations->changed);
    for (const GSList *link = conversations->watchers; link; link = link->next) {
        const Watcher *watcher = link->data;
        watcher->changed(watcher->data, thread);
    }
}

void conversations_watch(Conversations *conversations, void (*changed)(void *data, int64_t thread), void *data)
{
    HOLD(&conversations->lock);
    conversations->watchers =
        g_slist_prepend(conversations->watchers, g_memdup2(&(Watcher){changed, data}, sizeof(Watcher)));
}

void surface_progress(Conversations *conversations, const Thread *thread, const Progress *progress)
{
    HOLD(&conversations->lock);
    if (progress->outcome)
        g_hash_table_remove(conversations->progress, &thread->id);
    else
        g_hash_table_insert(conversations->progress, g_memdup2(&thread->id, sizeof thread->id),
                            json_pack("{s:I, s:I, s:o, s:o, s:o?}", "turn", (json_int_t)progress->turn, "started_ms",
                                      (json_int_t)progress->started_ms, "step", json_text(progress->step), "detail",
                                      json_text(progress->detail), "plan", json_deep_copy(progress->plan)));
    const Surface *surface = find_surface(conversations, thread->surface);
    if (surface)
        surface->progress(surface->data, thread, progress);
    count_change(conversations, progress->outcome ? thread->id : 0);
}

json_t *conversation_progress(Conversations *conversations, int64_t thread)
{
    HOLD(&conversations->lock);
    const json_t *progress = g_hash_table_lookup(conversations->progress, &thread);
    return progress ? json_deep_copy(progress) : json_null();
}

uint64_t conversations_changes(Conversations *conversations)
{
    HOLD(&conversations->lock);
    return conversations->changes;
}

static void announce_change(void *data, const char *key G_GNUC_UNUSED)
{
    Conversations *conversations = data;
    HOLD(&conversations->lock);
    count_change(conversations, 0);
}

void conversations_changed(Conversations *conversations)
{
    store_after_commit(conversations->store, announce_change, conversations, NULL);
}

bool conversations_await(Conversations *conversations, uint64_t seen, Wait wait)
{
    HOLD(&conversations->lock);
    while (conversations->changes == seen)
        if (!wait_condition(&conversations->changed, &conversations->lock, wait, NULL))
            return false;
    return true;
}

/* `key` is the thread's id, a space, and its surface. */
static void announce_post(void *data, const char *key)
{
    Conversations *conversations = data;
    char *rest = NULL;
    int64_t thread = g_ascii_strtoll(key, &rest, 10);
    HOLD(&conversations->lock);
    const Surface *surface = find_surface(conversations, rest + 1);
    if (surface)
        surface->posted(surface->data, thread);
    count_change(conversations, thread);
}

static bool insert(Store *store, const Thread *thread, const Post *post, GError **error)
{
    if (!thread->scope || !thread->scope->on_forge)
        return post_insert(store, thread->id, thread->surface, post, error);
    bool is_repeat = false;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    return transaction && post_exists(store, thread->id, post->key, &is_repeat, error) &&
           post_insert(store, thread->id, thread->surface, post, error) &&
           (is_repeat || mention_answer_add_post(store, thread->id, post->key, error)) &&
           store_commit(transaction, error);
}

static bool store_post(Conversations *conversations, const Thread *thread, const Post *post, GError **error)
{
    if (!insert(conversations->store, thread, post, error))
        return false;
    g_autofree char *key = g_strdup_printf("%" PRId64 " %s", thread->id, thread->surface);
    store_after_commit(conversations->store, announce_post, conversations, key);
    return true;
}

/* In Slack it would be so many messages that they held up the channel for minutes. */
static bool post_as_file(Conversations *conversations, const Thread *thread, Post post, GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new_static(post.text, strlen(post.text));
    json_auto_t *files = json_array();
    if (json_array_append_new(files, files_add(conversations->store, "answer.md", content, error)) < 0)
        return false;
    json_array_extend(files, (json_t *)post.files);
    g_autofree char *size = text_size(g_bytes_get_size(content));
    g_autofree char *caption = g_strdup_printf("The answer is %s long, so it comes as a file.", size);
    post.text = caption;
    post.files = files;
    return store_post(conversations, thread, &post, error);
}

bool post_add(Conversations *conversations, const Thread *thread, const Post *post, GError **error)
{
    g_autofree char *text = secret_mask(post->text ? post->text : "");
    Post masked = *post;
    masked.text = text;
    g_autofree char *record = post->record ? secret_mask(post->record) : NULL;
    masked.record = record;
    return strlen(text) > MAX_POST_BYTES ? post_as_file(conversations, thread, masked, error)
                                         : store_post(conversations, thread, &masked, error);
}

char *post_format_code(const char *words, size_t limit)
{
    g_autofree char *line = g_strdelimit(text_one_line(words, limit), "`", '\'');
    return g_strconcat("`", line, "`", NULL);
}

char *post_format_refusal(const GError *refusal)
{
    return g_strdup_printf("`%s`: %s\nNext: %s", error_code_name(error_code(refusal)), refusal->message,
                           error_next_step(refusal));
}

bool post_refusal(Conversations *conversations, const Thread *thread, const char *key, const GError *refusal,
                  GError **error)
{
    g_autofree char *text = post_format_refusal(refusal);
    return post_add(conversations, thread, &(Post){.key = key, .text = text}, error);
}
