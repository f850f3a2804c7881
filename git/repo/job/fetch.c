/* Brings a mirror up to date, durably, and mends it first if it is damaged. */
#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>

#include "base/fd.h"
#include "git/repo/job/identity.h"
#include "git/repo/job/local.h"
#include "git/repo/job/mend.h"
#include "git/repo/job/offers.h"
#include "git/repo/job/pack.h"
#include "git/repo/job/refs.h"
#include "git/repo/job/transport.h"

typedef struct {
    Transport transport;
    int64_t max_bytes;
    bool is_too_large;
    GArray *tips;    /* of the mirror */
    json_t *listing; /* the remote's {head, refs} */
    const char *ref; /* the one to download, in the place of the branches and tags; or NULL */
    git_oid found;   /* its id */
} Fetch;

static void fetch_clear(Fetch *fetch)
{
    transport_clear(&fetch->transport);
    g_clear_pointer(&fetch->tips, g_array_unref);
    json_decref(fetch->listing);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fetch, fetch_clear)

static int remove_leftover(const char *path, const struct stat *status G_GNUC_UNUSED, int type, struct FTW *place)
{
    const char *name = path + place->base;
    if (type == FTW_F && (g_str_has_suffix(name, ".lock") || g_str_has_prefix(name, "pack_git2_") ||
                          g_str_has_suffix(name, ".idx_lock")))
        unlink(path);
    return 0;
}

/* libgit2 puts the index in place first. */
static void remove_lone_indexes(const Job *job)
{
    g_autoptr(GPtrArray) stems = pack_list(job->mirror, ".idx");
    for (unsigned i = 0; i < stems->len; i++) {
        g_autofree char *pack = g_strconcat(stems->pdata[i], ".pack", NULL);
        if (!g_file_test(pack, G_FILE_TEST_EXISTS))
            pack_remove(stems->pdata[i]);
    }
}

/* The service runs one fetch or tidy at a time on a mirror, so any lock or half pack is a dead job's. */
json_t *job_tidy(const Job *job, GError **error G_GNUC_UNUSED)
{
    static const char *const folders[] = {"objects/pack", "refs"};
    static const char *const names[] = {"packed-refs.lock", "config.lock", "HEAD.lock", "FETCH_HEAD.lock", MEND_FOLDER};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(job->mirror, folders[i], NULL);
        nftw(path, remove_leftover, 16, FTW_PHYS);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(job->mirror, names[i], NULL);
        file_remove_tree(AT_FDCWD, path, NULL);
    }
    remove_lone_indexes(job);
    return json_object();
}

static GArray *choose_offers(const Fetch *fetch, git_repository *into)
{
    return offers_choose(into, fetch->tips, json_object_get(fetch->listing, "refs"),
                         json_get_text(fetch->listing, "head", NULL));
}

static int on_received(const git_indexer_progress *progress, void *data)
{
    Fetch *fetch = data;
    fetch->is_too_large = progress->received_bytes > (uint64_t)fetch->max_bytes;
    return fetch->is_too_large ? GIT_EUSER : job_on_objects(progress, data);
}

static int on_text(const char *text G_GNUC_UNUSED, int length G_GNUC_UNUSED, void *data)
{
    return job_on_objects(NULL, data);
}

static bool find_ref(Fetch *fetch, git_remote *remote, GError **error)
{
    const git_remote_head **heads = NULL;
    size_t count = 0;
    if (!job_check(git_remote_ls(&heads, &count, remote), "listing refs", error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (g_str_equal(heads[i]->name, fetch->ref)) {
            fetch->found = heads[i]->oid;
            return true;
        }
    return fail(error, ERROR_NOT_FOUND, "the remote has no %s" NEXT_STEP "If it is new, try again in a minute.",
                fetch->ref);
}

static bool download(Fetch *fetch, git_repository *into, GError **error)
{
    Transport *transport = &fetch->transport;
    git_fetch_options options = {.version = GIT_FETCH_OPTIONS_VERSION,
                                 .callbacks = transport_callbacks(transport),
                                 .download_tags = GIT_REMOTE_DOWNLOAD_TAGS_NONE,
                                 .proxy_opts = GIT_PROXY_OPTIONS_INIT};
    options.callbacks.transfer_progress = on_received;
    options.callbacks.sideband_progress = on_text;
    g_autoptr(git_repository) without_refs = refs_open_without(git_repository_path(into), error);
    g_autoptr(git_remote) remote = NULL;
    if (!without_refs ||
        !transport_check(transport, git_remote_create_anonymous(&remote, without_refs, transport->job->url), error) ||
        !transport_check(transport, git_remote_connect(remote, GIT_DIRECTION_FETCH, &options.callbacks, NULL, NULL),
                         error) ||
        !(fetch->listing = refs_advertised(remote, error)) || (fetch->ref && !find_ref(fetch, remote, error)))
        return false;
    g_autoptr(GArray) offers = choose_offers(fetch, into);
    transport->offers = offers;
    g_autofree char *one = fetch->ref ? g_strconcat("+", fetch->ref, ":", fetch->ref, NULL) : NULL;
    char *specs[] = {one ?: "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"};
    identity_read_verbatim(true);
    int result = git_remote_download(remote, &(git_strarray){specs, one ? 1 : 2}, &options);
    identity_read_verbatim(false);
    transport->offers = NULL;
    if (result < 0 && fetch->is_too_large)
        return transport_fail_too_large(fetch->max_bytes, error);
    return transport_check(transport, result, error);
}

static GArray *find_missing(git_odb *objects, json_t *refs)
{
    GArray *missing = g_array_new(FALSE, FALSE, sizeof(git_oid));
    const char *name = NULL;
    json_t *text = NULL;
    git_oid id;
    json_object_foreach (refs, name, text)
        if (job_parse_id(&id, json_string_value(text), NULL) &&
            !git_odb_exists_ext(objects, &id, GIT_ODB_LOOKUP_NO_REFRESH))
            g_array_append_val(missing, id);
    return missing;
}

static bool copy_from_local(Fetch *fetch, git_repository *into, GError **error)
{
    g_autoptr(git_repository) remote = local_open(fetch->transport.job, false, error);
    g_autoptr(git_odb) objects = NULL;
    if (!remote || !(fetch->listing = refs_of(remote, error)) ||
        !job_check(git_repository_odb(&objects, into), "opening the mirror", error))
        return false;
    g_autoptr(GArray) wants = find_missing(objects, json_object_get(fetch->listing, "refs"));
    if (wants->len == 0)
        return true;
    g_autoptr(GArray) offers = choose_offers(fetch, into);
    return local_copy(remote, into, wants, offers, fetch->max_bytes, error);
}

static bool bring(Fetch *fetch, git_repository *into, GError **error)
{
    return (job_remote_is_local(fetch->transport.job) ? copy_from_local : download)(fetch, into, error);
}

/* Nobody asks for an object that they have, so what lies behind one can be had only in an empty repository. */
static bool bring_everything(Fetch *fetch, GError **error)
{
    const Job *job = fetch->transport.job;
    g_autofree char *folder = g_build_filename(job->mirror, MEND_FOLDER, NULL);
    g_autoptr(git_repository) whole = job_create(folder, error);
    return whole && bring(fetch, whole, error) && mend_adopt(job, whole, error) &&
           file_remove_tree(AT_FDCWD, folder, error);
}

/* The mirror with its tips read, or NULL if it is new or damaged. */
static git_repository *open_if_sound(Fetch *fetch)
{
    const Job *job = fetch->transport.job;
    g_autoptr(git_repository) mirror = mend_glance(job) == PACKS_LOOK_SOUND ? job_open(job->mirror, NULL) : NULL;
    g_autoptr(GArray) tips = mirror ? offers_read_tips(mirror) : NULL;
    if (!tips || tips->len == 0)
        return NULL;
    fetch->tips = g_steal_pointer(&tips);
    return g_steal_pointer(&mirror);
}

static git_repository *fill_anew(Fetch *fetch, GError **error)
{
    const Job *job = fetch->transport.job;
    fetch->tips = g_array_new(FALSE, FALSE, 1);
    g_autoptr(git_repository) mirror = mend_reset(job, error) ? job_open(job->mirror, error) : NULL;
    bool filled =
        mirror && (mend_glance(job) == PACKS_NONE ? bring(fetch, mirror, error) : bring_everything(fetch, error));
    return filled ? job_open(job->mirror, error) : NULL;
}

json_t *job_fetch(const Job *job, GError **error)
{
    g_auto(Fetch) fetch = {.transport.job = job};
    if (!members_parse(job->args, MEMBERS({"max_bytes", .size = &fetch.max_bytes}), error))
        return NULL;
    git_libgit2_opts(GIT_OPT_ENABLE_FSYNC_GITDIR, 1);
    json_decref(job_tidy(job, NULL));
    g_autoptr(git_repository) mirror = open_if_sound(&fetch);
    if (mirror ? !bring(&fetch, mirror, error) : !(mirror = fill_anew(&fetch, error)))
        return NULL;
    if (!refs_update(job, mirror, json_object_get(fetch.listing, "refs"), error))
        return NULL;
    pack_join_small(job, mirror);
    return json_incref(fetch.listing);
}

json_t *job_fetch_ref(const Job *job, GError **error)
{
    g_auto(Fetch) fetch = {.transport.job = job};
    if (!members_parse(job->args, MEMBERS({"ref", .text = &fetch.ref}, {"max_bytes", .size = &fetch.max_bytes}), error))
        return NULL;
    git_libgit2_opts(GIT_OPT_ENABLE_FSYNC_GITDIR, 1);
    json_decref(job_tidy(job, NULL));
    g_autoptr(git_repository) mirror = open_if_sound(&fetch);
    g_autoptr(git_commit) commit = NULL;
    if (!mirror)
        return or_null(fail(error, ERROR_FAILED, "the mirror is empty or damaged" NEXT_STEP "Try again."));
    if (!download(&fetch, mirror, error) ||
        !job_check(git_commit_lookup(&commit, mirror, &fetch.found), "reading the fetched commit", error))
        return NULL;
    return json_pack("{s:s}", "commit", git_oid_tostr_s(&fetch.found));
}
