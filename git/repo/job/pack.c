/* Packs for a workspace that does not borrow the mirror. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "git/repo/job/job.h"

enum { MAX_COPIED_PACKS = 32 };

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(glob_t, globfree)

/* A first clone takes the mirror's packs as they are: searching for deltas again would cost far more. */
static json_t *copy_packs(const glob_t *indexes, GError **error)
{
    json_auto_t *sizes = json_array();
    int out = REPO_JOB_FILE;
    for (size_t i = 0; i < indexes->gl_pathc; i++) {
        const char *index = indexes->gl_pathv[i];
        g_autofree char *path = g_strdup_printf("%.*spack", (int)(strlen(index) - strlen("idx")), index);
        auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
        struct stat status;
        if (fd < 0 || fstat(fd, &status) < 0)
            return or_null(fail_errno(error, errno, "opening a pack"));
        if (!job_stream(fd, 0, status.st_size, job_write, &out, error))
            return NULL;
        json_array_append_new(sizes, json_integer(status.st_size));
    }
    return json_pack("{s:O}", "sizes", sizes);
}

static bool add_want(git_repository *mirror, git_packbuilder *builder, git_revwalk *walk, const char *text,
                     GError **error)
{
    git_oid id;
    if (!job_parse_id(&id, text, error))
        return false;
    for (;;) {
        g_autoptr(git_object) object = NULL;
        if (git_object_lookup(&object, mirror, &id, GIT_OBJECT_ANY) < 0)
            return fail(error, ERROR_NOT_FOUND, "no branch or tag of the remote has %s", text);
        if (git_object_type(object) == GIT_OBJECT_COMMIT)
            return job_check(git_revwalk_push(walk, &id), "choosing commits", error);
        if (git_object_type(object) != GIT_OBJECT_TAG)
            return job_check(git_packbuilder_insert_recur(builder, &id, NULL), "choosing objects", error);
        if (!job_check(git_packbuilder_insert(builder, &id, NULL), "choosing tags", error))
            return false;
        id = *git_tag_target_id((const git_tag *)object);
    }
}

static int on_progress(int stage G_GNUC_UNUSED, uint32_t done G_GNUC_UNUSED, uint32_t all G_GNUC_UNUSED,
                       void *data G_GNUC_UNUSED)
{
    job_beat();
    return 0;
}

static int write_piece(void *piece, size_t size, void *total)
{
    g_autoptr(GError) error = NULL;
    *(json_int_t *)total += (json_int_t)size;
    job_beat();
    if (fd_write_all(REPO_JOB_FILE, piece, size, &error))
        return 0;
    git_error_set_str(GIT_ERROR_OS, error->message);
    return GIT_EUSER;
}

/* Returns how many of the workspace's commits the mirror knows. */
static size_t hide_haves(git_revwalk *walk, const json_t *haves)
{
    size_t known = 0;
    git_oid id;
    for (size_t i = 0; i < json_array_size(haves); i++)
        known += job_parse_id(&id, json_string_value(json_array_get(haves, i)), NULL) && !git_revwalk_hide(walk, &id);
    return known;
}

json_t *job_pack(const Job *job, GError **error)
{
    g_autoptr(git_repository) mirror = job_open(job->mirror, error);
    g_autoptr(git_packbuilder) builder = NULL;
    g_autoptr(git_revwalk) walk = NULL;
    if (!mirror || !job_check(git_packbuilder_new(&builder, mirror), "starting a pack", error) ||
        !job_check(git_revwalk_new(&walk, mirror), "starting a pack", error))
        return NULL;
    const json_t *wants = json_object_get(job->args, "wants");
    for (size_t i = 0; i < json_array_size(wants); i++)
        if (!add_want(mirror, builder, walk, json_string_value(json_array_get(wants, i)), error))
            return NULL;

    g_auto(glob_t) indexes = {0};
    g_autofree char *pattern = g_build_filename(job->mirror, "objects/pack/pack-*.idx", NULL);
    if (hide_haves(walk, json_object_get(job->args, "haves")) == 0 && glob(pattern, 0, NULL, &indexes) == 0 &&
        indexes.gl_pathc <= MAX_COPIED_PACKS)
        return copy_packs(&indexes, error);

    json_int_t size = 0;
    git_packbuilder_set_callbacks(builder, on_progress, NULL);
    if (!job_check(git_packbuilder_insert_walk(builder, walk), "choosing objects", error) ||
        !job_check(git_packbuilder_foreach(builder, write_piece, &size), "writing a pack", error))
        return NULL;
    return json_pack("{s:[I]}", "sizes", size);
}
