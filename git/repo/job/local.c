#include "git/repo/job/local.h"

#include <errno.h>
#include <git2/odb_backend.h>
#include <unistd.h>

#include "git/repo/job/pack.h"
#include "git/repo/job/refs.h"
#include "git/repo/job/transport.h"

static bool is_sha256(const char *repository)
{
    g_autofree char *path = g_build_filename(repository, "config", NULL);
    git_config *config = NULL;
    g_auto(git_buf) format = GIT_BUF_INIT;
    bool is_set = git_config_open_ondisk(&config, path) == 0 &&
                  git_config_get_string_buf(&format, config, "extensions.objectformat") == 0;
    git_config_free(config);
    return is_set && g_str_equal(format.ptr, "sha256");
}

static bool check_pushable(const Job *job, git_repository *repository, GError **error)
{
    if (!git_repository_is_bare(repository))
        return fail(error, ERROR_INVALID,
                    "%s is not a bare git repository" NEXT_STEP "Make one with `git clone --bare`, and grant that.",
                    job->url);
    g_autofree char *objects = g_build_filename(job->url, "objects", NULL);
    if (access(objects, W_OK) == 0 || errno != EACCES)
        return true;
    return fail(error, ERROR_PERMISSION_DENIED,
                "git runs as user %u, who cannot write to %s" NEXT_STEP "The operator can run: chown -R %u %s",
                getuid(), job->url, getuid(), job->url);
}

git_repository *local_open(const Job *job, bool to_push, GError **error)
{
    if (is_sha256(job->url))
        return or_null(transport_fail_sha256(error));
    /* Unlike job_open, this refuses formats that libgit2 would misread, such as refs in a reftable. */
    g_autoptr(git_repository) checked = NULL;
    if (!job_check(git_repository_open(&checked, job->url), "the remote", error) ||
        (to_push && !check_pushable(job, checked, error)))
        return NULL;
    return job_open(job->url, error);
}

typedef struct {
    int64_t bytes, max_bytes;
    git_odb_writepack *pack;
    git_indexer_progress progress;
} Copy;

static bool store_piece(void *data, const char *piece, size_t size, GError **error)
{
    Copy *copy = data;
    copy->bytes += (int64_t)size;
    if (copy->bytes > copy->max_bytes)
        return transport_fail_too_large(copy->max_bytes, error);
    return job_check(copy->pack->append(copy->pack, piece, size, &copy->progress), "storing a pack", error);
}

bool local_copy(git_repository *from, git_repository *into, const GArray *wants, const GArray *haves, int64_t max_bytes,
                GError **error)
{
    g_autoptr(git_odb) objects = NULL;
    Copy copy = {.max_bytes = max_bytes};
    if (!job_check(git_repository_odb(&objects, into), "storing a pack", error) ||
        !job_check(git_odb_write_pack(&copy.pack, objects, job_on_objects, NULL), "storing a pack", error))
        return false;
    bool stored = pack_build(from, wants, haves, 0, store_piece, &copy, error) &&
                  job_check(copy.pack->commit(copy.pack, &copy.progress), "storing a pack", error);
    copy.pack->free(copy.pack);
    return stored;
}

/* The tips that the push builds on, if the remote still has them. Otherwise all of its tips, which is slower. */
static GArray *find_haves(const Job *job, git_repository *remote, GError **error)
{
    json_auto_t *listing = refs_of(remote, error);
    if (!listing)
        return NULL;
    json_auto_t *ids = json_array();
    const char *name = NULL;
    json_t *id = NULL;
    json_object_foreach (json_object_get(listing, "refs"), name, id)
        json_array_append(ids, id);
    g_autoptr(GArray) tips = job_sorted_ids(ids);
    g_autoptr(GArray) bases = refs_push_bases(job);
    for (unsigned i = 0; bases && i < bases->len; i++)
        if (!g_array_binary_search(tips, &g_array_index(bases, git_oid, i), job_compare_ids, NULL))
            return g_steal_pointer(&tips);
    return bases ? g_steal_pointer(&bases) : g_steal_pointer(&tips);
}

static bool may_update(git_repository *remote, git_repository *quarantine, const RefUpdate *update)
{
    git_oid tip = {0};
    git_reference_name_to_id(&tip, remote, update->ref);
    return git_oid_equal(&tip, &update->old) &&
           (update->force || git_oid_is_zero(&tip) || git_oid_equal(&tip, &update->commit) ||
            git_graph_descendant_of(quarantine, &update->commit, &tip) == 1);
}

/* The tip is compared again under the ref's lock. */
static bool update_ref(git_repository *remote, const RefUpdate *update, GError **error)
{
    g_autoptr(git_reference) ref = NULL;
    bool exists = !git_oid_is_zero(&update->old);
    int result = git_reference_create_matching(&ref, remote, update->ref, &update->commit, exists,
                                               exists ? &update->old : NULL, NULL);
    if (result == GIT_EMODIFIED || result == GIT_EEXISTS)
        return transport_fail_moved(error);
    g_autoptr(GError) cause = NULL;
    return job_check(result, "the remote said", &cause) || fail(error, ERROR_PUSH_REJECTED, "%s", cause->message);
}

bool local_push(const Job *job, git_repository *quarantine, const RefUpdate *update, GError **error)
{
    git_libgit2_opts(GIT_OPT_ENABLE_FSYNC_GITDIR, 1);
    g_autoptr(git_repository) remote = local_open(job, true, error);
    g_autoptr(GArray) haves = remote ? find_haves(job, remote, error) : NULL;
    if (!haves)
        return false;
    if (!may_update(remote, quarantine, update))
        return transport_fail_moved(error);
    g_autoptr(GArray) wants = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(git_oid)), &update->commit, 1);
    return local_copy(quarantine, remote, wants, haves, INT64_MAX, error) && update_ref(remote, update, error);
}
