/* A trial merge of two commits, which leaves nothing in the mirror. */
#include "git/repo/job/job.h"

enum { MAX_PATHS = 20 };

static git_commit *find_commit(git_repository *mirror, const char *text, GError **error)
{
    git_oid id;
    git_commit *commit = NULL;
    if (job_parse_id(&id, text, error))
        job_check(git_commit_lookup(&commit, mirror, &id), "reading a commit", error);
    return commit;
}

static json_t *list_conflicts(git_index *merged, GError **error)
{
    git_index_conflict_iterator *conflicts = NULL;
    if (!job_check(git_index_conflict_iterator_new(&conflicts, merged), "merging", error))
        return NULL;
    json_t *paths = json_array();
    const git_index_entry *ancestor = NULL, *ours = NULL, *theirs = NULL;
    while (json_array_size(paths) < MAX_PATHS && git_index_conflict_next(&ancestor, &ours, &theirs, conflicts) == 0)
        json_array_append_new(paths, json_text((ours ?: theirs ?: ancestor)->path));
    git_index_conflict_iterator_free(conflicts);
    return json_pack("{s:o}", "paths", paths);
}

json_t *job_conflicts(const Job *job, GError **error)
{
    const char *our_id = NULL, *their_id = NULL;
    if (!members_parse(job->args, MEMBERS({"ours", .text = &our_id}, {"theirs", .text = &their_id}), error))
        return NULL;
    g_autoptr(git_repository) mirror = job_open(job->mirror, error);
    g_autoptr(git_commit) ours =
        mirror && job_keep_writes_in_memory(mirror, error) ? find_commit(mirror, our_id, error) : NULL;
    g_autoptr(git_commit) theirs = ours ? find_commit(mirror, their_id, error) : NULL;
    git_index *merged = NULL;
    if (!theirs || !job_check(git_merge_commits(&merged, mirror, ours, theirs, NULL), "merging", error))
        return NULL;
    json_t *found = list_conflicts(merged, error);
    git_index_free(merged);
    return found;
}
