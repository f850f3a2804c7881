#include "bot/repos/source.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/fd.h"
#include "base/http/url.h"
#include "base/worker.h"
#include "bot/policy/authorize.h"
#include "git/repo/listing.h"

#define FILE_SCHEME "file://"

enum { TIDY_S = 30, LISTING_S = 5 };

Grant *source_find_grant(Repos *repos, const char *agent, const char *typed, bool write, GError **error)
{
    g_autofree char *name = grant_parse_name(typed, error);
    g_autoptr(GError) refusal = NULL;
    if (!name)
        return NULL;
    Grant *grant = authorize_repo(repos->config, agent, name, write, &refusal);
    if (error_is(refusal, ERROR_REPO_NOT_GRANTED)) {
        json_auto_t *row =
            store_row(repos->store, NULL, "SELECT granted_as FROM renamed_repos WHERE name = ?", sql_text(name));
        if (json_is_object(row))
            grant = authorize_repo(repos->config, agent, json_get_text(row, "granted_as", ""), write, NULL);
    }
    return grant ? grant : or_null(fail_take(error, &refusal));
}

/* The form that a git job takes. */
static char *remote_address(const char *url, GError **error)
{
    const char *path = strncmp(url, FILE_SCHEME, strlen(FILE_SCHEME)) == 0 ? url + strlen(FILE_SCHEME) : url;
    if (path[0] == '/')
        return g_canonicalize_filename(path, NULL);
    g_autoptr(Url) parsed = g_str_has_prefix(url, "http") ? url_parse_safe(url, error) : NULL;
    if (parsed && !parsed->has_login)
        return g_strdup(url);
    if (parsed)
        fail(error, ERROR_INVALID,
             "the URL holds a user name or password, which everyone who sees the rules could read");
    else if (!g_str_has_prefix(url, "http"))
        fail(error, ERROR_INVALID, "a remote must be an https:// URL or the absolute path of a bare repository");
    return or_null(fail_next_step(error, "Correct the URL, or connect the forge and grant without --url."));
}

static void name_mirror(Source *source)
{
    const char *place = source->forge ? forge_url(source->forge) : source->url;
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, place, -1);
    source->mirror = source->forge ? g_strdup_printf("forge-%.12s-%" PRId64, hash, source->forge_repo.id)
                                   : g_strdup_printf("url-%.24s", hash);
    source->folder = g_strdup_printf("%s/%s.git", source->repos->mirrors_folder, source->mirror);
}

static bool ask_forge(Source *source, Wait wait, GError **error)
{
    json_auto_t *found = forge_repository(source->forge, source->forge_repo, wait, error);
    if (!found)
        return false;
    const char *name = json_get_text(found, "full_name", "");
    bool renamed = g_ascii_strcasecmp(name, source->grant->name) != 0;
    /* A grant of a whole owner is bound to no id, so it must not follow a repository to another owner. */
    size_t owner = strcspn(name, "/") + 1;
    if (!source->grant->forge_id && g_ascii_strncasecmp(name, source->grant->name, owner) != 0)
        return fail(error, ERROR_REPO_NOT_GRANTED, "%s has moved to %s, which is not granted", source->grant->name,
                    name);
    source->forge_repo.id = json_get_int(found, "id", 0);
    source->url = g_strdup(json_get_text(found, "clone_url", ""));
    if (!source->default_branch)
        source->default_branch = g_strdup(json_get_text(found, "default_branch", NULL));
    return !renamed || store_exec(source->repos->store, error, "INSERT OR REPLACE INTO renamed_repos VALUES (?, ?)",
                                  sql_text(name), sql_text(source->grant->name));
}

Source *source_open(Repos *repos, const char *agent, const char *typed, bool write, Wait wait, GError **error)
{
    g_autoptr(Source) source = g_new0(Source, 1);
    source->repos = repos;
    if (!(source->grant = source_find_grant(repos, agent, typed, write, error)))
        return NULL;
    const Grant *grant = source->grant;
    source->forge_repo = (ForgeRepo){grant->name, grant->forge_id};
    if (grant->url ? !(source->url = remote_address(grant->url, error)) : !(source->forge = repos_forge(repos, error)))
        return NULL;
    if (source->forge && !grant->forge_id && !ask_forge(source, wait, error))
        return NULL;
    name_mirror(source);
    return g_steal_pointer(&source);
}

void source_free(Source *source)
{
    if (!source)
        return;
    g_clear_pointer(&source->grant, grant_free);
    g_clear_pointer(&source->forge, forge_unref);
    g_free(source->mirror);
    g_free(source->folder);
    g_free(source->url);
    g_free(source->default_branch);
    json_decref(source->refs);
    g_free(source);
}

static json_t *run_job(Repos *repos, RepoJob job, Wait wait, GError **error)
{
    job.stall_s = setting_number(repos->config, SETTING_git_stall_s);
    return repo_job_run(&job, wait_within(wait, (double)setting_number(repos->config, SETTING_git_timeout_s)), error);
}

json_t *source_run(const Source *source, RepoJob job, Wait wait, GError **error)
{
    job.mirror = source->folder;
    return run_job(source->repos, job, wait, error);
}

json_t *source_run_remote(Source *source, RepoJob job, ForgeAccess access, Wait wait, GError **error)
{
    if (!source->url && !ask_forge(source, wait, error))
        return NULL;
    job.url = source->url;
    if (!source->forge)
        return source_run(source, job, wait, error);
    for (bool fresh = false;; fresh = true) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(Secret) token = forge_git_token(source->forge, source->forge_repo, access, fresh, wait, error);
        if (!token)
            return NULL;
        job.token = token;
        json_t *result = source_run(source, job, wait, &cause);
        if (result || fresh || !error_is(cause, ERROR_BAD_CREDENTIALS))
            return result ? result : or_null(fail_take(error, &cause));
    }
}

static json_t *recent_fetch(const Source *source, int64_t since_us)
{
    Repos *repos = source->repos;
    HOLD(&repos->lock);
    json_t *last = g_hash_table_lookup(repos->fetches, source->mirror);
    return last && json_get_int(last, "began_us", 0) >= since_us ? json_incref(last) : NULL;
}

static void remember_fetch(const Source *source, json_t *fetched)
{
    Repos *repos = source->repos;
    HOLD(&repos->lock);
    g_hash_table_insert(repos->fetches, g_strdup(source->mirror), json_incref(fetched));
}

bool source_was_fetched(const Source *source)
{
    HOLD(&source->repos->lock);
    return g_hash_table_contains(source->repos->fetches, source->mirror);
}

void source_forget_fetch(const Source *source)
{
    remember_fetch(source, NULL);
}

static const char *branch_name(const json_t *head)
{
    const char *ref = json_string_value(head);
    return ref && g_str_has_prefix(ref, HEADS) ? ref + strlen(HEADS) : NULL;
}

/* The HEAD of a plain git server often names a branch that nobody made. */
static const char *guess_default_branch(json_t *fetched)
{
    json_t *refs = json_object_get(fetched, "refs");
    const char *usual[] = {json_get_text(fetched, "head", ""), HEADS "main", HEADS "master"};
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        if (g_str_has_prefix(usual[i], HEADS) && json_object_get(refs, usual[i]))
            return usual[i] + strlen(HEADS);
    const char *ref = NULL;
    json_t *id = NULL;
    json_object_foreach (refs, ref, id)
        if (g_str_has_prefix(ref, HEADS) && !g_str_has_prefix(ref, HEADS OWN_PREFIX))
            return ref + strlen(HEADS);
    return branch_name(json_object_get(fetched, "head")) ?: "main";
}

static bool remote_is_unchanged(const Source *source, const json_t *last, Wait wait)
{
    if (source->url[0] == '/')
        return false;
    wait = wait_within(wait, LISTING_S);
    g_autoptr(Secret) token =
        source->forge ? forge_git_token(source->forge, source->forge_repo, FORGE_READ, false, wait, NULL) : NULL;
    json_auto_t *listing = token || !source->forge ? repo_listing_get(source->url, token, wait) : NULL;
    return json_equal(json_object_get(listing, "refs"), json_object_get(last, "refs")) &&
           json_equal(json_object_get(listing, "head"), json_object_get(last, "head"));
}

static json_t *update_mirror(Source *source, Wait wait, GError **error)
{
    if (!source->url && !ask_forge(source, wait, error))
        return NULL;
    bool is_first = !g_file_test(source->folder, G_FILE_TEST_EXISTS);
    json_auto_t *last = recent_fetch(source, 0);
    if (last && !is_first && remote_is_unchanged(source, last, wait))
        return json_copy(last);
    json_auto_t *args =
        json_pack("{s:I}", "max_bytes", (json_int_t)setting_number(source->repos->config, SETTING_max_fetch_mb) << 20);
    json_t *fetched = source_run_remote(source, (RepoJob){.op = "fetch", .args = args}, FORGE_READ, wait, error);
    /* A fetch that fails may still have moved some of the mirror's refs. */
    if (!fetched && last)
        source_forget_fetch(source);
    if (!fetched && is_first)
        file_remove_tree(AT_FDCWD, source->folder, NULL);
    else if (!fetched)
        json_decref(source_run(source, (RepoJob){.op = "tidy"}, wait_seconds(TIDY_S, NULL), NULL));
    return fetched;
}

static json_t *fetch(Source *source, Wait wait, GError **error)
{
    int64_t began_us = g_get_monotonic_time();
    json_t *fetched = update_mirror(source, wait, error);
    if (!fetched)
        return or_null(cancel_is_triggered(wait.cancel) || fail_prefix(error, "fetching %s", source->grant->name));
    const char *branch = text_is_empty(source->default_branch) ? guess_default_branch(fetched) : source->default_branch;
    json_object_set_new(fetched, "default_branch", json_text(branch));
    json_object_set_new(fetched, "began_us", json_integer(began_us));
    remember_fetch(source, fetched);
    return fetched;
}

void repos_watch(Repos *repos, const RepoWatcher *watcher, void *data)
{
    repos->watcher = watcher;
    repos->watcher_data = data;
}

bool source_refresh(Source *source, double max_age_s, Wait wait, GError **error)
{
    int64_t since_us = g_get_monotonic_time() - (int64_t)(max_age_s * G_USEC_PER_SEC);
    g_autoptr(HeldKey) alone = keyed_lock_acquire(source->repos->locks, source->mirror, wait, error);
    if (!alone)
        return false;
    json_auto_t *fetched = recent_fetch(source, since_us);
    int64_t asked_ms = fetched ? 0 : now_ms();
    if (!fetched && !(fetched = fetch(source, wait, error)))
        return false;
    g_free(source->default_branch);
    source->default_branch = g_strdup(json_get_text(fetched, "default_branch", ""));
    json_decref(source->refs);
    source->refs = json_incref(json_object_get(fetched, "refs"));
    if (asked_ms)
        source->repos->watcher->fetched(source->repos->watcher_data, source, asked_ms);
    return repo_is_ref_name(source->default_branch) ||
           fail(error, ERROR_INVALID, "the default branch of %s has a name that git would misread",
                source->grant->name);
}

const char *source_tip(const Source *source, const char *branch)
{
    g_autofree char *ref = g_strconcat(HEADS, branch, NULL);
    return json_get_text(source->refs, ref, NULL);
}

static bool check_local_remote(const char *path, GError **error)
{
    g_autofree char *objects = g_build_filename(path, "objects", NULL);
    if (!worker_can_reach(path, error))
        return false;
    if (g_file_test(objects, G_FILE_TEST_IS_DIR))
        return worker_can_reach(objects, error);
    return fail(error, ERROR_INVALID,
                "%s is not a bare git repository" NEXT_STEP "Make one with `git clone --bare`, and grant that.", path);
}

static json_t *resolve_url(Repos *repos, const char *name, const char *url, Wait wait, GError **error)
{
    g_autofree char *address = remote_address(url, error);
    if (!address || (address[0] == '/' && !check_local_remote(address, error)))
        return NULL;
    json_auto_t *found = run_job(repos, (RepoJob){.op = "probe", .url = address}, wait, error);
    if (!found)
        return NULL;
    return json_pack("{s:o, s:s}", "name", json_text(name), "default_branch",
                     branch_name(json_object_get(found, "head")) ?: "main");
}

json_t *repos_resolve(Repos *repos, const char *name, const char *url, Wait wait, GError **error)
{
    if (url)
        return resolve_url(repos, name, url, wait, error);
    g_autoptr(Forge) forge = repos_forge(repos, error);
    json_auto_t *found = forge ? forge_repository(forge, (ForgeRepo){.name = name}, wait, error) : NULL;
    if (!found)
        return NULL;
    return json_pack("{s:s, s:I, s:s}", "name", json_get_text(found, "full_name", name), "forge_id",
                     (json_int_t)json_get_int(found, "id", 0), "default_branch",
                     json_get_text(found, "default_branch", "main"));
}

bool source_find_start(const Source *source, const char *ref, Start *start, GError **error)
{
    static const char *const prefixes[] = {HEADS, "origin/"};
    *start = (Start){source->default_branch, source_tip(source, source->default_branch)};
    if (!ref || g_str_equal(ref, source->default_branch) || g_str_equal(ref, "HEAD"))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (!source_tip(source, ref) && g_str_has_prefix(ref, prefixes[i]))
            ref += strlen(prefixes[i]);
    g_autofree char *tag = g_strconcat("refs/tags/", ref, NULL);
    if (source_tip(source, ref))
        *start = (Start){ref, source_tip(source, ref)};
    else if (json_object_get(source->refs, tag))
        start->commit = json_get_text(source->refs, tag, "");
    else if (g_regex_match_simple("^[0-9a-f]{7,40}$", ref, G_REGEX_DOLLAR_ENDONLY, 0))
        start->commit = ref;
    else
        return fail(error, ERROR_NOT_FOUND,
                    "%s has no branch or tag named '%.200s'" NEXT_STEP
                    "Check the name, or leave it out to start from %s.",
                    source->grant->name, ref, source->default_branch);
    return true;
}
