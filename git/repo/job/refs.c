/* The mirror's refs, which are one packed-refs file. libgit2 would write a file for each, and that is most of the time
 * and of the disk that a repository with many tags takes. */
#include <fcntl.h>

#include "base/fd.h"
#include "git/repo/job/job.h"

static bool is_mirrored(const char *name)
{
    return (g_str_has_prefix(name, "refs/heads/") || g_str_has_prefix(name, "refs/tags/")) && repo_is_ref_name(name);
}

/* Also proves that the remote sent the object. */
static bool peel(git_repository *mirror, const git_oid *id, git_oid *peeled, GError **error)
{
    g_autoptr(git_odb) objects = NULL;
    g_autoptr(git_object) tag = NULL;
    g_autoptr(git_object) target = NULL;
    size_t size = 0;
    git_object_t type = GIT_OBJECT_INVALID;
    if (!job_check(git_repository_odb(&objects, mirror), "updating branches", error) ||
        !job_check(git_odb_read_header(&size, &type, objects, id), "updating branches", error))
        return false;
    bool is_tag = type == GIT_OBJECT_TAG && git_object_lookup(&tag, mirror, id, type) == 0 &&
                  git_object_peel(&target, tag, GIT_OBJECT_ANY) == 0;
    *peeled = is_tag ? *git_object_id(target) : *id;
    return true;
}

static bool write_packed_refs(const Job *job, json_t *refs, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *name = NULL;
    json_t *id = NULL;
    json_object_foreach (refs, name, id)
        if (!g_str_has_suffix(name, "^{}"))
            g_string_append_printf(text, "%s %s\n", json_string_value(id), name);
    /* A mirror may have loose refs, which would override the packed ones. */
    g_autofree char *heads = g_build_filename(job->mirror, "refs/heads", NULL);
    g_autofree char *tags = g_build_filename(job->mirror, "refs/tags", NULL);
    g_autofree char *path = g_build_filename(job->mirror, "packed-refs", NULL);
    return file_remove_tree(AT_FDCWD, heads, error) && file_remove_tree(AT_FDCWD, tags, error) &&
           file_write(path, text->str, text->len, 0644, error);
}

json_t *job_update_refs(const Job *job, git_repository *mirror, git_remote *remote, GError **error)
{
    const git_remote_head **heads = NULL;
    size_t count = 0;
    if (!job_check(git_remote_ls(&heads, &count, remote), "listing branches", error))
        return NULL;
    json_auto_t *refs = json_object();
    for (size_t i = 0; i < count; i++, job_heartbeat()) {
        const git_remote_head *head = heads[i];
        git_oid peeled;
        if (!is_mirrored(head->name))
            continue;
        if (!peel(mirror, &head->oid, &peeled, error))
            return NULL;
        json_object_set_new(refs, head->name, json_string(git_oid_tostr_s(&head->oid)));
        if (git_oid_equal(&peeled, &head->oid))
            continue;
        g_autofree char *key = g_strconcat(head->name, "^{}", NULL);
        json_object_set_new(refs, key, json_string(git_oid_tostr_s(&peeled)));
    }
    return write_packed_refs(job, refs, error) ? json_steal(&refs) : NULL;
}
