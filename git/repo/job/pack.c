/* Packs: for a workspace that does not borrow the mirror, and the mirror's own. */
#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "git/repo/job/job.h"

enum { MAX_PACKS = 24, LARGE_PACKS_KEPT = 4 };

typedef struct {
    char *stem; /* the path without ".pack" or ".idx" */
    int fd;
    int64_t size;
} Pack;

static void pack_clear(void *data)
{
    Pack *pack = data;
    g_free(pack->stem);
    fd_close(&pack->fd);
}

static int largest_first(const void *one, const void *other)
{
    int64_t difference = ((const Pack *)other)->size - ((const Pack *)one)->size;
    return (difference > 0) - (difference < 0);
}

/* Opened at once, so that a merge cannot take one away later. NULL if one went while they were listed. */
static GArray *open_packs(const Job *job)
{
    g_autofree char *path = g_build_filename(job->mirror, "objects/pack", NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    g_autoptr(GArray) packs = g_array_new(FALSE, FALSE, sizeof(Pack));
    g_array_set_clear_func(packs, pack_clear);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (!g_str_has_suffix(name, ".idx"))
            continue;
        Pack pack = {.stem = g_strdup_printf("%s/%.*s", path, (int)(strlen(name) - strlen(".idx")), name)};
        g_autofree char *file = g_strconcat(pack.stem, ".pack", NULL);
        pack.fd = open(file, O_RDONLY | O_CLOEXEC);
        pack.size = lseek(pack.fd, 0, SEEK_END);
        g_array_append_val(packs, pack);
        if (pack.size < 0)
            return NULL;
    }
    g_array_sort(packs, largest_first);
    return packs->len > 0 ? g_steal_pointer(&packs) : NULL;
}

/* A first clone takes the mirror's packs as they are: searching for deltas again would cost far more. */
static json_t *copy_packs(const GArray *packs, GError **error)
{
    json_auto_t *sizes = json_array();
    int out = REPO_JOB_FILE;
    for (unsigned i = 0; i < packs->len; i++) {
        const Pack *pack = &g_array_index(packs, Pack, i);
        if (!job_stream(pack->fd, 0, pack->size, job_write, &out, error))
            return NULL;
        json_array_append_new(sizes, json_integer(pack->size));
    }
    return json_pack("{s:O}", "sizes", sizes);
}

static bool add_want(git_repository *mirror, git_packbuilder *builder, git_revwalk *walk, git_oid id, GError **error)
{
    for (;;) {
        g_autoptr(git_object) object = NULL;
        if (git_object_lookup(&object, mirror, &id, GIT_OBJECT_ANY) < 0)
            return fail(error, ERROR_NOT_FOUND, "no branch or tag of the remote has %s", git_oid_tostr_s(&id));
        if (git_object_type(object) == GIT_OBJECT_COMMIT)
            return job_check(git_revwalk_push(walk, &id), "choosing commits", error);
        if (git_object_type(object) != GIT_OBJECT_TAG)
            return job_check(git_packbuilder_insert_recur(builder, &id, NULL), "choosing objects", error);
        if (!job_check(git_packbuilder_insert(builder, &id, NULL), "choosing tags", error))
            return false;
        id = *git_tag_target_id((const git_tag *)object);
    }
}

typedef struct {
    json_int_t size;
    GError *error;
} Output;

static int write_piece(void *piece, size_t size, void *data)
{
    Output *output = data;
    output->size += (json_int_t)size;
    job_heartbeat();
    return fd_write_all(REPO_JOB_FILE, piece, size, &output->error) ? 0 : GIT_EUSER;
}

static json_t *build_pack(git_packbuilder *builder, git_revwalk *walk, GError **error)
{
    Output output = {0};
    git_packbuilder_set_callbacks(builder, job_on_packing, NULL);
    if (!job_check(git_packbuilder_insert_walk(builder, walk), "choosing objects", error))
        return NULL;
    int result = git_packbuilder_foreach(builder, write_piece, &output);
    if (output.error)
        return or_null(fail_take(error, &output.error));
    return job_check(result, "writing a pack", error) ? json_pack("{s:[I]}", "sizes", output.size) : NULL;
}

/* Returns how many of the workspace's commits the mirror knows. */
static size_t hide_haves(git_revwalk *walk, const GArray *haves)
{
    size_t known = 0;
    for (unsigned i = 0; i < haves->len; i++)
        known += git_revwalk_hide(walk, &g_array_index(haves, git_oid, i)) == 0;
    return known;
}

json_t *job_pack(const Job *job, GError **error)
{
    const json_t *wanted = NULL, *had = NULL;
    if (!members_parse(job->args, MEMBERS({"wants", .ids = &wanted}, {"haves", .optional = true, .ids = &had}), error))
        return NULL;
    g_autoptr(GArray) wants = job_sorted_ids(wanted);
    g_autoptr(GArray) haves = job_sorted_ids(had);
    g_autoptr(git_repository) mirror = job_open(job->mirror, error);
    g_autoptr(git_packbuilder) builder = NULL;
    g_autoptr(git_revwalk) walk = NULL;
    if (!mirror || !job_check(git_packbuilder_new(&builder, mirror), "starting a pack", error) ||
        !job_check(git_revwalk_new(&walk, mirror), "starting a pack", error))
        return NULL;
    for (unsigned i = 0; i < wants->len; i++, job_heartbeat())
        if (!add_want(mirror, builder, walk, g_array_index(wants, git_oid, i), error))
            return NULL;
    g_autoptr(GArray) packs = hide_haves(walk, haves) == 0 ? open_packs(job) : NULL;
    return packs ? copy_packs(packs, error) : build_pack(builder, walk, error);
}

static int insert_object(const git_oid *id, void *builder)
{
    return git_packbuilder_insert(builder, id, NULL);
}

static bool insert_pack(git_packbuilder *builder, const Pack *pack)
{
    g_autofree char *index = g_strconcat(pack->stem, ".idx", NULL);
    g_autoptr(git_odb) objects = NULL;
    git_odb_backend *backend = NULL;
    return git_odb_new(&objects) == 0 && git_odb_backend_one_pack(&backend, index) == 0 &&
           git_odb_add_backend(objects, backend, 1) == 0 && git_odb_foreach(objects, insert_object, builder) == 0;
}

static void remove_pack(const Pack *pack)
{
    g_autofree char *index = g_strconcat(pack->stem, ".idx", NULL);
    g_autofree char *file = g_strconcat(pack->stem, ".pack", NULL);
    unlink(index);
    unlink(file);
}

void job_merge_packs(const Job *job, git_repository *mirror)
{
    g_autoptr(GArray) packs = open_packs(job);
    g_autoptr(git_packbuilder) builder = NULL;
    if (!packs || packs->len <= MAX_PACKS || git_packbuilder_new(&builder, mirror) < 0)
        return;
    git_packbuilder_set_callbacks(builder, job_on_packing, NULL);
    for (unsigned i = LARGE_PACKS_KEPT; i < packs->len; i++)
        if (!insert_pack(builder, &g_array_index(packs, Pack, i)))
            return;
    git_libgit2_opts(GIT_OPT_ENABLE_FSYNC_GITDIR, 1);
    if (git_packbuilder_write(builder, NULL, 0, job_on_objects, NULL) < 0)
        return;
    for (unsigned i = LARGE_PACKS_KEPT; i < packs->len; i++)
        if (!g_str_has_suffix(g_array_index(packs, Pack, i).stem, git_packbuilder_name(builder)))
            remove_pack(&g_array_index(packs, Pack, i));
}
