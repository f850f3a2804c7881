#include "bot/repos/source.h"

#include <inttypes.h>
#include <string.h>

#include "base/http/url.h"
#include "base/regex.h"
#include "base/worker.h"
#include "bot/policy/authorize.h"
#include "bot/repos/refresh.h"
#include "bot/store/forge_repos.h"
#include "git/repo/results.h"

#define FILE_SCHEME "file://"

Grant *source_find_grant(Repos *repos, Grantee grantee, const char *typed, bool write, GError **error)
{
    g_autofree char *name = grant_parse_name(typed, error);
    g_autoptr(GError) refusal = NULL;
    if (!name)
        return NULL;
    Grant *grant = authorize_repo(repos->config, grantee, name, write, &refusal);
    g_autofree char *granted_as = NULL;
    if (error_is(refusal, ERROR_REPO_NOT_GRANTED) && !renamed_repo_get(repos->store, name, &granted_as, error))
        return NULL;
    if (granted_as)
        grant = authorize_repo(repos->config, grantee, granted_as, write, NULL);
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

static char *mirror_of_url(const char *url)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, url, -1);
    return g_strdup_printf("url-%.24s", hash);
}

static char *mirror_on_forge(const Source *source)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, forge_url(source->forge), -1);
    return g_strdup_printf("forge-%.12s-%" PRId64, hash, source->forge_repo.id);
}

bool source_is_mirror(const Source *source, const char *mirror)
{
    g_autofree char *by_url = source->url ? mirror_of_url(source->url) : NULL;
    return g_str_equal(mirror, source->mirror) || g_strcmp0(mirror, by_url) == 0;
}

static void name_mirror(Source *source)
{
    g_autofree char *mirror = source->forge ? mirror_on_forge(source) : mirror_of_url(source->url);
    g_autofree char *folder = g_strdup_printf("%s/%s.git", source->repos->mirrors_folder, mirror);
    replace_text(&source->mirror, mirror);
    replace_text(&source->folder, folder);
}

/* A grant of a whole owner is bound to no id, so it must not follow a repository to another owner, nor to a
 * subgroup that has a grant of its own. */
static bool grant_covers(const Source *source, const KnownRepo *repo)
{
    const Grant *grant = source->grant;
    if (grant->forge_id)
        return grant->forge_id == repo->id;
    g_autofree char *before = grant_owner_above(grant->name), *now = grant_owner_above(repo->full_name);
    g_autoptr(Rules) rules = rules_get(source->repos->config);
    const GrantRule *rule = grant_rule(rules, grant->agent, repo->full_name);
    return g_ascii_strcasecmp(before, now) == 0 || (rule && rule == grant_rule(rules, grant->agent, grant->name));
}

static void adopt(Source *source, const KnownRepo *repo)
{
    source->forge_repo.id = repo->id;
    replace_text(&source->full_name, repo->full_name);
    replace_text(&source->url, repo->clone_url);
    replace_text(&source->default_branch, repo->default_branch);
    name_mirror(source);
}

static bool is_same(const KnownRepo *one, const KnownRepo *other)
{
    return one->id == other->id && g_str_equal(one->clone_url, other->clone_url) &&
           g_str_equal(one->default_branch, other->default_branch);
}

static bool remember(const Source *source, const KnownRepo *repo, GError **error)
{
    Store *store = source->repos->store;
    const char *forge = forge_url(source->forge), *name = source->grant->name;
    g_autoptr(KnownRepo) before = NULL;
    bool renamed = g_ascii_strcasecmp(repo->full_name, name) != 0 && grant_covers(source, repo);
    /* Even if nothing is new: the row may have been brought up to date through another grant of the repository. */
    if ((renamed && !renamed_repo_save(store, repo->full_name, name, error)) ||
        !known_repo_get(store, forge, name, &before, error))
        return false;
    if (before && is_same(before, repo))
        return true;
    if (before && source->mirror)
        refresh_outdate(source);
    return known_repo_save(store, forge, name, repo, error);
}

ForgeRepository *source_ask_forge(const Source *source, Wait wait, GError **error)
{
    return forge_repository(source->forge, (ForgeRepo){source->grant->name, source->grant->forge_id}, wait, error);
}

bool source_take_answer(Source *source, const ForgeRepository *answer, GError **error)
{
    KnownRepo repo = {.id = answer->id,
                      .full_name = answer->full_name,
                      .clone_url = answer->clone_url,
                      .default_branch = answer->default_branch};
    if (!remember(source, &repo, error))
        return false;
    if (!grant_covers(source, &repo))
        return fail(error, ERROR_REPO_NOT_GRANTED, "%s has moved to %s, which is not granted", source->grant->name,
                    repo.full_name);
    bool is_another = source->forge_repo.id && source->forge_repo.id != repo.id;
    adopt(source, &repo);
    if (answer->ci_config_path && !ci_path_save(source->repos->store, source->mirror, answer->ci_config_path, error))
        return false;
    source->verified = true;
    source->is_public = answer->is_public;
    if (!is_another)
        return true;
    g_clear_pointer(&source->refs, json_decref);
    return fail(error, ERROR_CONFLICT,
                "the name %s now belongs to another repository" NEXT_STEP
                "Start a new thread if that is the one you mean; otherwise use the first one's new name.",
                source->grant->name);
}

bool source_verify(Source *source, Wait wait, GError **error)
{
    if (!source->forge || source->verified)
        return true;
    g_autoptr(ForgeRepository) answer = source_ask_forge(source, wait, error);
    return answer && source_take_answer(source, answer, error);
}

bool source_confirm_grant(Source *source, Wait wait, GError **error)
{
    return source->grant->forge_id || source_verify(source, wait, error);
}

ForgeRepo source_present_name(const Source *source)
{
    g_assert(source->verified);
    return (ForgeRepo){source->full_name, source->forge_repo.id};
}

static bool locate_on_forge(Source *source, Wait wait, GError **error)
{
    const Grant *grant = source->grant;
    g_autoptr(KnownRepo) known = NULL;
    source->forge_repo = (ForgeRepo){grant->name, grant->forge_id};
    if (!(source->forge = repos_forge(source->repos, error)) ||
        !known_repo_get(source->repos->store, forge_url(source->forge), grant->name, &known, error))
        return false;
    if (!known || !grant_covers(source, known))
        return source_confirm_grant(source, wait, error);
    adopt(source, known);
    return true;
}

Source *source_open(Repos *repos, Grantee grantee, const char *typed, bool write, Wait wait, GError **error)
{
    g_autoptr(Source) source = g_new0(Source, 1);
    source->repos = repos;
    if (!(source->grant = source_find_grant(repos, grantee, typed, write, error)))
        return NULL;
    const char *url = source->grant->url;
    if (url ? !(source->url = remote_address(url, error)) : !locate_on_forge(source, wait, error))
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
    g_free(source->full_name);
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

bool source_contains(const Source *source, const char *tip, const char *commit, bool *has, Wait wait, GError **error)
{
    json_auto_t *args = json_pack("{s:s, s:s}", "tip", tip, "commit", commit);
    json_auto_t *result = source_run(source, (RepoJob){.op = "contains", .args = args}, wait, error);
    return result && result_parse_contains(result, has, error);
}

/* The HTTP status with which the remote refused a job's token, or 0. */
static long refusal_status(const GError *failure)
{
    if (error_is(failure, ERROR_BAD_CREDENTIALS))
        return 401;
    g_auto(GStrv) parts =
        g_regex_split(REGEX("\\Athe (?:remote|LFS server) answered (40[34])", 0), failure->message, 0);
    return g_strv_length(parts) > 1 ? strtol(parts[1], NULL, 10) : 0;
}

json_t *source_run_at_known_url(const Source *source, RepoJob job, ForgeAccess access, Wait wait, GError **error)
{
    job.url = source->url;
    if (!source->forge)
        return source_run(source, job, wait, error);
    g_autoptr(Secret) token = NULL;
    for (ForgeRetry retry = FORGE_GIVE_UP;;) {
        bool fresh = retry == FORGE_FRESH_TOKEN;
        if (!token && !(token = forge_git_token(source->forge, source->forge_repo, access, fresh, wait, error)))
            return NULL;
        g_autoptr(GError) cause = NULL;
        job.token = token;
        json_t *result = source_run(source, job, wait, &cause);
        if (result)
            forge_note_accepted(source->forge, token);
        retry = result ? FORGE_GIVE_UP : forge_after_refusal(source->forge, token, refusal_status(cause), retry, wait);
        if (retry == FORGE_GIVE_UP)
            return result ?: or_null(fail_take(error, &cause));
        if (retry == FORGE_FRESH_TOKEN)
            g_clear_pointer(&token, secret_free);
    }
}

json_t *source_run_remote(Source *source, RepoJob job, ForgeAccess access, Wait wait, GError **error)
{
    return source_verify(source, wait, error) ? source_run_at_known_url(source, job, access, wait, error) : NULL;
}

void repos_watch(Repos *repos, const RepoWatcher *watcher, void *data)
{
    repos->watcher = watcher;
    repos->watcher_data = data;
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

bool repos_check_url(Repos *repos, const char *url, Wait wait, GError **error)
{
    g_autofree char *address = remote_address(url, error);
    if (!address || (address[0] == '/' && !check_local_remote(address, error)))
        return false;
    json_auto_t *found = run_job(repos, (RepoJob){.op = "probe", .url = address}, wait, error);
    return found != NULL;
}

static bool split_start(const Source *source, const char *ref, Start *start)
{
    const char *separator = strstr(ref, START_SEPARATOR);
    const char *commit = separator ? separator + strlen(START_SEPARATOR) : NULL;
    g_autofree char *base = separator ? g_strdup_printf(HEADS "%.*s", (int)(separator - ref), ref) : NULL;
    void *found = repo_is_object_id(commit) ? json_object_iter_at(source->refs, base) : NULL;
    if (found)
        *start = (Start){json_object_iter_key(found) + strlen(HEADS), commit};
    return found != NULL;
}

bool source_find_start(const Source *source, const char *ref, Start *start, GError **error)
{
    static const char *const prefixes[] = {HEADS, "origin/"};
    *start = (Start){source->default_branch, source_tip(source, source->default_branch)};
    if (!ref || g_str_equal(ref, source->default_branch) || g_str_equal(ref, "HEAD") || split_start(source, ref, start))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (!source_tip(source, ref) && g_str_has_prefix(ref, prefixes[i]))
            ref += strlen(prefixes[i]);
    g_autofree char *tag = g_strconcat("refs/tags/", ref, NULL);
    if (source_tip(source, ref))
        *start = (Start){ref, source_tip(source, ref)};
    else if (json_object_get(source->refs, tag))
        start->commit = json_get_text(source->refs, tag, "");
    else if (g_regex_match(REGEX("^[0-9a-f]{7,40}$", G_REGEX_DOLLAR_ENDONLY), ref, 0, NULL))
        start->commit = ref;
    else
        return fail(error, ERROR_NOT_FOUND,
                    "%s has no branch or tag named '%.200s'" NEXT_STEP
                    "Check the name, or leave it out to start from %s.",
                    source->grant->name, ref, source->default_branch);
    return true;
}
