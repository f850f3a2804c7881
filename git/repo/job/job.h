/* Inside thimble-git-job. git/repo/repo.h lists the operations. */
#pragma once
#include <git2.h>

#include "base/error.h"
#include "base/json.h"
#include "git/repo/members.h"
#include "git/repo/repo.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_blob, git_blob_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_commit, git_commit_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_diff, git_diff_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_indexer, git_indexer_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_object, git_object_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_odb, git_odb_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_packbuilder, git_packbuilder_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_patch, git_patch_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_reference, git_reference_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_remote, git_remote_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_repository, git_repository_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_revwalk, git_revwalk_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree, git_tree_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree_entry, git_tree_entry_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(git_buf, git_buf_dispose)

typedef struct {
    const json_t *args; /* for members_parse alone */
    const char *mirror, *quarantine, *url, *token;
} Job;

static inline bool job_remote_is_local(const Job *job)
{
    return job->url && job->url[0] == '/';
}

/* Tells the service that the job is not stalled. Cheap enough for every object. */
void job_heartbeat(void);

/* job_heartbeat as libgit2's progress callbacks. Every pack builder needs the second: once the objects are chosen, it
 * switches identity_read_verbatim on. */
int job_on_objects(const git_indexer_progress *progress, void *data);
int job_on_packing(int stage, uint32_t done, uint32_t all, void *data);

/* Passes a result of libgit2 that is not negative; otherwise fails with its message. */
bool job_check(int result, const char *doing, GError **error);

git_repository *job_open(const char *folder, GError **error);
git_repository *job_create(const char *folder, GError **error);

/* From now on, new objects exist only in this process. */
bool job_keep_writes_in_memory(git_repository *repository, GError **error);

/* Orders git_oids, for sorting and searching. */
int job_compare_ids(const void *one, const void *other);

/* An array of git_oid, sorted, each once, from a list that members_parse has accepted as ids. NULL is empty. */
GArray *job_sorted_ids(const json_t *list);

bool job_parse_id(git_oid *id, const char *text, GError **error);

/* Hands `size` bytes of a file, from `offset`, to `take` in pieces. */
typedef bool (*JobSink)(void *data, const char *piece, size_t size, GError **error);
bool job_stream(int fd, int64_t offset, int64_t size, JobSink take, void *data, GError **error);

/* A sink whose data points to a descriptor. */
bool job_write(void *fd, const char *piece, size_t size, GError **error);

json_t *job_probe(const Job *job, GError **error);
json_t *job_fetch(const Job *job, GError **error);
json_t *job_fetch_ref(const Job *job, GError **error);
json_t *job_loose(const Job *job, GError **error);
json_t *job_tidy(const Job *job, GError **error);
json_t *job_pack(const Job *job, GError **error);
json_t *job_inspect(const Job *job, GError **error);
json_t *job_conflicts(const Job *job, GError **error);
json_t *job_contains(const Job *job, GError **error);
json_t *job_workflows(const Job *job, GError **error);
json_t *job_send(const Job *job, GError **error);
json_t *job_lfs_get(const Job *job, GError **error);
json_t *job_lfs_put(const Job *job, GError **error);
