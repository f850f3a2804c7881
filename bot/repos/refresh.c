/* Keeps mirrors up to date. One refresh runs at a time for each mirror, and those that waited share its outcome. */
#include "bot/repos/refresh.h"

#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "base/task.h"
#include "bot/repos/source.h"
#include "git/repo/listing.h"
#include "git/repo/results.h"

enum { TIDY_S = 30, LISTING_S = 5 };

/* What is known of one mirror. */
typedef struct {
    /* These belong to whoever holds the mirror's key. */
    json_t *refs; /* NULL unless the mirror is known to have exactly these */
    char *head, *default_branch;
    char *listing_hash; /* of a listing that showed those refs, or NULL */
    int64_t began_us;   /* of the last refresh that succeeded */
    bool verified;      /* whether that one asked the forge */
    GError *failure;    /* of the last refresh, or NULL */
    int64_t failed_us;

    /* These are under the lock of Repos. */
    bool was_fetched;
    int64_t outdated_us; /* a refresh that began before this is of no use to others */
    json_t *sent;        /* {REF: COMMIT} that Thimble has sent since the last fetch */
} Mirror;

static void mirror_free(void *data)
{
    Mirror *mirror = data;
    json_decref(mirror->refs);
    json_decref(mirror->sent);
    g_free(mirror->head);
    g_free(mirror->default_branch);
    g_free(mirror->listing_hash);
    g_clear_error(&mirror->failure);
    g_free(mirror);
}

GHashTable *refresh_new_mirrors(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, mirror_free);
}

/* It lives as long as Repos. */
static Mirror *mirror_of(const Source *source)
{
    HOLD(&source->repos->lock);
    Mirror *mirror = g_hash_table_lookup(source->repos->mirrors, source->mirror);
    if (!mirror) {
        mirror = g_new(Mirror, 1);
        *mirror = (Mirror){.sent = json_object()};
        g_hash_table_insert(source->repos->mirrors, g_strdup(source->mirror), mirror);
    }
    return mirror;
}

bool source_was_fetched(const Source *source)
{
    Mirror *mirror = mirror_of(source);
    HOLD(&source->repos->lock);
    return mirror->was_fetched;
}

void source_note_send(const Source *source, const char *branch, const char *commit)
{
    Mirror *mirror = mirror_of(source);
    g_autofree char *ref = g_strconcat(HEADS, branch, NULL);
    refresh_outdate(source);
    HOLD(&source->repos->lock);
    json_object_set_new(mirror->sent, ref, json_string(commit));
}

typedef struct {
    Source *source;
    Mirror *mirror;
    bool verify; /* even if the remote has nothing new */
    Wait wait;
} Refresh;

typedef enum { REMOTE_UNCHANGED, REMOTE_HAS_OWN_PUSHES, REMOTE_CHANGED } RemoteChange;

static RemoteChange compare_refs(const Refresh *refresh, const RemoteRefs *now)
{
    const Mirror *mirror = refresh->mirror;
    size_t kept = 0;
    RemoteChange change = REMOTE_UNCHANGED;
    const char *ref = NULL;
    json_t *id = NULL;
    json_object_foreach (now->refs, ref, id) {
        const json_t *before = json_object_get(mirror->refs, ref);
        kept += before != NULL;
        if (json_equal(id, before))
            continue;
        HOLD(&refresh->source->repos->lock);
        if (!json_equal(id, json_object_get(mirror->sent, ref)))
            return REMOTE_CHANGED;
        change = REMOTE_HAS_OWN_PUSHES;
    }
    return kept == json_object_size(mirror->refs) && g_strcmp0(now->head, mirror->head) == 0 ? change : REMOTE_CHANGED;
}

static bool has_unfetched_sends(const Refresh *refresh)
{
    HOLD(&refresh->source->repos->lock);
    return json_object_size(refresh->mirror->sent) > 0;
}

/* The listing goes to the remembered URL, where another repository may be by now, so it is only compared. */
static RemoteChange ask_what_changed(const Refresh *refresh)
{
    const Source *source = refresh->source;
    Mirror *mirror = refresh->mirror;
    Wait wait = wait_within(refresh->wait, LISTING_S);
    g_autoptr(Secret) token =
        source->forge ? forge_git_token(source->forge, source->forge_repo, FORGE_READ, false, wait, NULL) : NULL;
    g_autoptr(GBytes) body = token || !source->forge ? repo_listing_get(source->url, token, wait) : NULL;
    if (!body)
        return REMOTE_CHANGED;
    g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, body);
    if (g_strcmp0(hash, mirror->listing_hash) == 0)
        return REMOTE_UNCHANGED;
    json_auto_t *listing = repo_listing_parse(g_bytes_get_data(body, NULL), g_bytes_get_size(body));
    RemoteRefs now;
    RemoteChange change = result_parse_fetch(listing, &now, NULL) ? compare_refs(refresh, &now) : REMOTE_CHANGED;
    g_free(mirror->listing_hash);
    mirror->listing_hash = change == REMOTE_UNCHANGED ? g_steal_pointer(&hash) : NULL;
    return change;
}

typedef struct {
    const Source *source;
    Wait wait;
    ForgeRepository *answer;
    GError *error;
} ForgeLookup;

static void look_up(void *data)
{
    ForgeLookup *lookup = data;
    lookup->answer = source_ask_forge(lookup->source, lookup->wait, &lookup->error);
}

/* The forge is asked while the remote is listed, so that the two take one round trip. */
static bool find_change(const Refresh *refresh, RemoteChange *change, GError **error)
{
    Source *source = refresh->source;
    *change = REMOTE_CHANGED;
    if (!refresh->mirror->refs || !source->url || source->url[0] == '/' ||
        !g_file_test(source->folder, G_FILE_TEST_EXISTS))
        return true;
    bool asks = refresh->verify && source->forge && !source->verified;
    ForgeLookup lookup = {source, .wait = refresh->wait};
    Task *task = asks ? task_start(look_up, &lookup, error) : NULL;
    if (asks && !task)
        return false;
    g_autofree char *listed_url = g_strdup(source->url);
    *change = ask_what_changed(refresh);
    task_join(task);
    g_autoptr(ForgeRepository) answer = lookup.answer;
    if (asks && !(answer ? source_take_answer(source, answer, error) : fail_take(error, &lookup.error)))
        return false;
    /* A copy that has taken the repository's name lists the old refs too, but none of Thimble's pushes. */
    if (!g_str_equal(listed_url, source->url) || (*change == REMOTE_UNCHANGED && has_unfetched_sends(refresh)))
        *change = REMOTE_CHANGED;
    return true;
}

void replace_text(char **text, const char *value)
{
    if (g_strcmp0(*text, value) == 0)
        return;
    g_free(*text);
    *text = g_strdup(value);
}

static bool fetch(const Refresh *refresh, GError **error)
{
    Source *source = refresh->source;
    Mirror *mirror = refresh->mirror;
    /* A fetch that fails may still have moved some of the mirror's refs. */
    g_clear_pointer(&mirror->refs, json_decref);
    g_clear_pointer(&mirror->listing_hash, g_free);
    bool is_first = !g_file_test(source->folder, G_FILE_TEST_EXISTS);
    json_auto_t *args =
        json_pack("{s:I}", "max_bytes", (json_int_t)setting_number(source->repos->config, SETTING_max_fetch_mb) << 20);
    json_auto_t *result =
        source_run_at_known_url(source, (RepoJob){.op = "fetch", .args = args}, FORGE_READ, refresh->wait, error);
    RemoteRefs fetched;
    if (result && result_parse_fetch(result, &fetched, error)) {
        mirror->refs = json_incref(fetched.refs);
        replace_text(&mirror->head, fetched.head);
        HOLD(&source->repos->lock);
        mirror->was_fetched = true;
        json_object_clear(mirror->sent);
        return true;
    }
    if (is_first)
        file_remove_tree(AT_FDCWD, source->folder, NULL);
    else
        json_decref(source_run(source, (RepoJob){.op = "tidy"}, wait_seconds(TIDY_S, NULL), NULL));
    return false;
}

/* The HEAD of a plain git server often names a branch that nobody made, or none: then `named` is NULL. Borrowed. */
static const char *guess_default_branch(Config *config, const char *named, json_t *refs)
{
    const char *head = named && g_str_has_prefix(named, HEADS) ? named : HEADS "main";
    const char *usual[] = {head, HEADS "main", HEADS "master"};
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        if (json_object_get(refs, usual[i]))
            return usual[i] + strlen(HEADS);
    g_autofree char *prefix = setting_text(config, SETTING_branch_prefix);
    const char *ref = NULL;
    json_t *id = NULL;
    json_object_foreach (refs, ref, id)
        if (g_str_has_prefix(ref, HEADS) && !g_str_has_prefix(ref + strlen(HEADS), prefix))
            return ref + strlen(HEADS);
    return head + strlen(HEADS);
}

static bool update_mirror(const Refresh *refresh, GError **error)
{
    Source *source = refresh->source;
    Mirror *mirror = refresh->mirror;
    int64_t began_us = g_get_monotonic_time();
    RemoteChange change;
    if (!find_change(refresh, &change, error) ||
        (change == REMOTE_CHANGED && !source_verify(source, refresh->wait, error)) ||
        (change != REMOTE_UNCHANGED && !fetch(refresh, error)))
        return false;
    replace_text(&mirror->default_branch,
                 source->forge && *source->default_branch
                     ? source->default_branch
                     : guess_default_branch(source->repos->config, mirror->head, mirror->refs));
    mirror->began_us = began_us;
    mirror->verified = source->verified || !source->forge;
    return true;
}

/* A caller's own stop, deadline or grant says nothing about the remote. */
static bool is_everyones_failure(const Refresh *refresh, const GError *failure)
{
    return wait_check(refresh->wait, NULL) && !error_is(failure, ERROR_REPO_NOT_GRANTED) &&
           mirror_of(refresh->source) == refresh->mirror;
}

static bool update_for_all(const Refresh *refresh, GError **error)
{
    Mirror *mirror = refresh->mirror;
    g_autoptr(GError) failure = NULL;
    g_clear_error(&mirror->failure);
    if (update_mirror(refresh, &failure))
        return true;
    if (is_everyones_failure(refresh, failure)) {
        mirror->failure = g_error_copy(failure);
        mirror->failed_us = g_get_monotonic_time();
    }
    return fail_take(error, &failure);
}

static bool is_fresh(const Refresh *refresh, int64_t since_us)
{
    const Mirror *mirror = refresh->mirror;
    HOLD(&refresh->source->repos->lock);
    return mirror->refs && mirror->began_us >= since_us && mirror->began_us > mirror->outdated_us &&
           (mirror->verified || !refresh->verify);
}

static bool refresh_mirror(const Refresh *refresh, double max_age_s, GError **error)
{
    Source *source = refresh->source;
    const Mirror *mirror = refresh->mirror;
    int64_t asked_us = g_get_monotonic_time();
    g_autoptr(HeldKey) alone = keyed_lock_acquire(source->repos->locks, source->mirror, refresh->wait, error);
    if (!alone)
        return false;
    bool fresh = is_fresh(refresh, asked_us - (int64_t)(max_age_s * G_USEC_PER_SEC));
    int64_t began_ms = now_ms();
    g_autoptr(GError) shared =
        !fresh && mirror->failure && mirror->failed_us > asked_us ? g_error_copy(mirror->failure) : NULL;
    if (shared ? !fail_take(error, &shared) : !fresh && !update_for_all(refresh, error))
        return !cancel_is_triggered(refresh->wait.cancel) && fail_prefix(error, "fetching %s", source->grant->name);
    if (!source->verified || !*source->default_branch)
        replace_text(&source->default_branch, mirror->default_branch);
    json_decref(source->refs);
    source->refs = json_incref(mirror->refs);
    if (!fresh)
        source->repos->watcher->fetched(source->repos->watcher_data, source, began_ms);
    return repo_is_ref_name(source->default_branch) ||
           fail(error, ERROR_INVALID, "the default branch of %s has a name that git would misread",
                source->grant->name);
}

static bool refresh_source(Source *source, bool verify, double max_age_s, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    Mirror *mirror = mirror_of(source);
    if (refresh_mirror(&(Refresh){source, mirror, verify, wait}, max_age_s, &cause))
        return true;
    /* The name turned out to belong to another repository, which has a mirror of its own. */
    if (mirror_of(source) != mirror)
        return refresh_mirror(&(Refresh){source, mirror_of(source), verify, wait}, max_age_s, error);
    return fail_take(error, &cause);
}

bool source_refresh(Source *source, double max_age_s, Wait wait, GError **error)
{
    return refresh_source(source, true, max_age_s, wait, error);
}

bool source_refresh_again(Source *source, double max_age_s, Wait wait, GError **error)
{
    return refresh_source(source, false, max_age_s, wait, error);
}

void refresh_outdate(const Source *source)
{
    Mirror *mirror = mirror_of(source);
    HOLD(&source->repos->lock);
    mirror->outdated_us = g_get_monotonic_time();
}
