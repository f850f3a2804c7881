#include "git/repo/job/job.h"

#include <errno.h>
#include <git2/sys/mempack.h>
#include <git2/sys/odb_backend.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/frame.h"
#include "git/repo/job/identity.h"

enum { HEARTBEAT_US = 200000, PIECE_BYTES = 1 << 18, ABOVE_EVERY_BACKEND = 1000 };

void job_heartbeat(void)
{
    static int64_t last_us;
    int64_t now_us = g_get_monotonic_time();
    if (now_us - last_us < HEARTBEAT_US)
        return;
    last_us = now_us;
    json_auto_t *beat = json_object();
    if (!frame_send(REPO_JOB_SOCKET, beat, NULL, wait_seconds(60, NULL), NULL))
        _exit(1);
}

int job_on_objects(const git_indexer_progress *progress G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    job_heartbeat();
    return 0;
}

int job_on_packing(int stage, uint32_t done G_GNUC_UNUSED, uint32_t all G_GNUC_UNUSED, void *data)
{
    identity_read_verbatim(stage == GIT_PACKBUILDER_DELTAFICATION);
    return job_on_objects(NULL, data);
}

bool job_check(int result, const char *doing, GError **error)
{
    if (result >= 0)
        return true;
    const git_error *last = git_error_last();
    const char *message = last ? last->message : "libgit2 gave no reason";
    bool full = strstr(message, g_strerror(ENOSPC)) != NULL;
    return fail(error, full ? ERROR_DISK_FULL : ERROR_FAILED, "%s: %s", doing, message);
}

git_repository *job_open(const char *folder, GError **error)
{
    g_autoptr(git_repository) repository = NULL;
    g_autoptr(git_odb) objects = NULL;
    if (!job_check(git_repository_open_bare(&repository, folder), "opening the repository", error) ||
        !job_check(git_repository_odb(&objects, repository), "opening the repository", error))
        return NULL;
    identity_watch(objects);
    return g_steal_pointer(&repository);
}

git_repository *job_create(const char *folder, GError **error)
{
    git_repository *repository = NULL;
    git_repository_init_options options = {.version = GIT_REPOSITORY_INIT_OPTIONS_VERSION,
                                           .flags = GIT_REPOSITORY_INIT_BARE | GIT_REPOSITORY_INIT_MKDIR};
    job_check(git_repository_init_ext(&repository, folder, &options), "making a repository", error);
    return repository;
}

bool job_keep_writes_in_memory(git_repository *repository, GError **error)
{
    g_autoptr(git_odb) objects = NULL;
    git_odb_backend *memory = NULL;
    return job_check(git_repository_odb(&objects, repository), "opening the objects", error) &&
           job_check(git_mempack_new(&memory), "opening the objects", error) &&
           job_check(git_odb_add_backend(objects, memory, ABOVE_EVERY_BACKEND), "opening the objects", error);
}

int job_compare_ids(const void *one, const void *other)
{
    return git_oid_cmp(one, other);
}

bool job_parse_id(git_oid *id, const char *text, GError **error)
{
    return (repo_is_object_id(text) && git_oid_fromstr(id, text) == 0) ||
           fail(error, ERROR_INVALID, "'%.64s' is not an object id", text ? text : "");
}

bool job_stream(int fd, int64_t offset, int64_t size, JobSink take, void *data, GError **error)
{
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    for (int64_t done = 0; done < size;) {
        ssize_t count = pread(fd, piece, (size_t)MIN(size - done, PIECE_BYTES), offset + done);
        if (count <= 0)
            return count < 0 ? fail_errno(error, errno, "reading") : fail(error, ERROR_INVALID, "the data ends early");
        if (!take(data, piece, (size_t)count, error))
            return false;
        done += count;
        job_heartbeat();
    }
    return true;
}

bool job_write(void *fd, const char *piece, size_t size, GError **error)
{
    return fd_write_all(*(const int *)fd, piece, size, error);
}

GArray *job_sorted_ids(const json_t *list)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(git_oid));
    git_oid id;
    for (size_t i = 0; i < json_array_size(list); i++)
        if (job_parse_id(&id, json_string_value(json_array_get(list, i)), NULL))
            g_array_append_val(ids, id);
    g_array_sort(ids, job_compare_ids);
    unsigned kept = 0;
    for (unsigned i = 0; i < ids->len; i++)
        if (kept == 0 || !git_oid_equal(&g_array_index(ids, git_oid, i), &g_array_index(ids, git_oid, kept - 1)))
            g_array_index(ids, git_oid, kept++) = g_array_index(ids, git_oid, i);
    return g_array_set_size(ids, kept);
}
