#include "git/repo/job/pack.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "git/repo/job/identity.h"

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

GPtrArray *pack_list(const char *repository, const char *suffix)
{
    g_autofree char *path = g_build_filename(repository, "objects/pack", NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    GPtrArray *stems = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_str_has_suffix(name, suffix))
            g_ptr_array_add(stems, g_strdup_printf("%s/%.*s", path, (int)(strlen(name) - strlen(suffix)), name));
    return stems;
}

/* Opened at once, so that a merge cannot take one away later. NULL if one went while they were listed. */
static GArray *open_packs(const Job *job)
{
    g_autoptr(GPtrArray) stems = pack_list(job->mirror, ".idx");
    g_autoptr(GArray) packs = g_array_new(FALSE, FALSE, sizeof(Pack));
    g_array_set_clear_func(packs, pack_clear);
    for (unsigned i = 0; i < stems->len; i++) {
        Pack pack = {.stem = g_strdup(stems->pdata[i])};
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
    JobSink take;
    void *data;
    GError *error;
} Output;

static int write_piece(void *piece, size_t size, void *data)
{
    Output *output = data;
    job_heartbeat();
    return output->take(output->data, piece, size, &output->error) ? 0 : GIT_EUSER;
}

static bool choose_objects(git_repository *repository, git_packbuilder *builder, const GArray *wants,
                           const GArray *haves, GError **error)
{
    g_autoptr(git_revwalk) walk = NULL;
    if (!job_check(git_revwalk_new(&walk, repository), "starting a pack", error))
        return false;
    for (unsigned i = 0; i < wants->len; i++, job_heartbeat())
        if (!add_want(repository, builder, walk, g_array_index(wants, git_oid, i), error))
            return false;
    for (unsigned i = 0; i < haves->len; i++)
        git_revwalk_hide(walk, &g_array_index(haves, git_oid, i));
    return job_check(git_packbuilder_insert_walk(builder, walk), "choosing objects", error);
}

bool pack_build(git_repository *repository, const GArray *wants, const GArray *haves, unsigned threads, JobSink take,
                void *data, GError **error)
{
    g_autoptr(git_packbuilder) builder = NULL;
    if (!job_check(git_packbuilder_new(&builder, repository), "starting a pack", error))
        return false;
    git_packbuilder_set_callbacks(builder, job_on_packing, NULL);
    git_packbuilder_set_threads(builder, threads);
    if (!choose_objects(repository, builder, wants, haves, error))
        return false;
    Output output = {take, data, NULL};
    int result = git_packbuilder_foreach(builder, write_piece, &output);
    identity_read_verbatim(false);
    return output.error ? fail_take(error, &output.error) : job_check(result, "writing a pack", error);
}

static bool write_and_count(void *total, const char *piece, size_t size, GError **error)
{
    *(json_int_t *)total += (json_int_t)size;
    return fd_write_all(REPO_JOB_FILE, piece, size, error);
}

static unsigned count_known(git_odb *objects, const GArray *ids)
{
    unsigned known = 0;
    for (unsigned i = 0; i < ids->len; i++, job_heartbeat())
        known += git_odb_exists(objects, &g_array_index(ids, git_oid, i)) != 0;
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
    g_autoptr(git_odb) objects = NULL;
    if (!mirror || !job_check(git_repository_odb(&objects, mirror), "opening the mirror", error))
        return NULL;
    bool is_clone = count_known(objects, haves) == 0 && count_known(objects, wants) == wants->len;
    g_autoptr(GArray) packs = is_clone ? open_packs(job) : NULL;
    if (packs)
        return copy_packs(packs, error);
    json_int_t size = 0;
    return pack_build(mirror, wants, haves, 1, write_and_count, &size, error) ? json_pack("{s:[I]}", "sizes", size)
                                                                              : NULL;
}

typedef struct {
    git_indexer *indexer;
    git_indexer_progress progress;
} Indexing;

static bool index_piece(void *data, const char *piece, size_t size, GError **error)
{
    Indexing *indexing = data;
    return job_check(git_indexer_append(indexing->indexer, piece, size, &indexing->progress), "a bad pack", error);
}

char *pack_index(const char *folder, git_odb *bases, int fd, int64_t size, GError **error)
{
    g_autoptr(git_indexer) indexer = NULL;
    git_indexer_options options = {.version = GIT_INDEXER_OPTIONS_VERSION, .progress_cb = job_on_objects};
    if (!job_check(git_indexer_new(&indexer, folder, 0, bases, &options), "indexing the pack", error))
        return NULL;
    Indexing indexing = {.indexer = indexer};
    identity_read_verbatim(true);
    bool indexed = job_stream(fd, 0, size, index_piece, &indexing, error) &&
                   job_check(git_indexer_commit(indexer, &indexing.progress), "a bad pack", error);
    identity_read_verbatim(false);
    return indexed ? g_strdup(git_indexer_name(indexer)) : NULL;
}

static int insert_object(const git_oid *id, void *builder)
{
    return git_packbuilder_insert(builder, id, NULL);
}

bool pack_foreach(const char *stem, git_odb_foreach_cb visit, void *data)
{
    g_autofree char *index = g_strconcat(stem, ".idx", NULL);
    g_autoptr(git_odb) objects = NULL;
    git_odb_backend *backend = NULL;
    return git_odb_new(&objects) == 0 && git_odb_backend_one_pack(&backend, index) == 0 &&
           git_odb_add_backend(objects, backend, 1) == 0 && git_odb_foreach(objects, visit, data) == 0;
}

/* If this is cut short, a lone index is a leftover, whereas a lone pack would count as damage. */
void pack_remove(const char *stem)
{
    g_autofree char *index = g_strconcat(stem, ".idx", NULL);
    g_autofree char *file = g_strconcat(stem, ".pack", NULL);
    unlink(file);
    unlink(index);
}

void pack_join_small(const Job *job, git_repository *mirror)
{
    g_autoptr(GArray) packs = open_packs(job);
    g_autoptr(git_packbuilder) builder = NULL;
    if (!packs || packs->len <= MAX_PACKS || git_packbuilder_new(&builder, mirror) < 0)
        return;
    git_packbuilder_set_callbacks(builder, job_on_packing, NULL);
    for (unsigned i = LARGE_PACKS_KEPT; i < packs->len; i++)
        if (!pack_foreach(g_array_index(packs, Pack, i).stem, insert_object, builder))
            return;
    if (git_packbuilder_write(builder, NULL, 0, job_on_objects, NULL) < 0)
        return;
    for (unsigned i = LARGE_PACKS_KEPT; i < packs->len; i++)
        if (!g_str_has_suffix(g_array_index(packs, Pack, i).stem, git_packbuilder_name(builder)))
            pack_remove(g_array_index(packs, Pack, i).stem);
}
