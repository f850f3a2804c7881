#include "git/repo/job/refs.h"

#include <fcntl.h>
#include <string.h>

#include "base/fd.h"

#define PUSH_BASES_FILE "push-bases"

/* libgit2 offers the remote its 256 newest commits, and those come from at most as many tips. */
enum { MAX_OFFERED = 256 };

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

typedef struct {
    git_oid id;
    int64_t time;
} Tip;

static int add_tip(git_reference *taken, void *tips)
{
    g_autoptr(git_reference) ref = taken;
    g_autoptr(git_object) commit = NULL;
    job_heartbeat();
    if (git_reference_peel(&commit, ref, GIT_OBJECT_COMMIT) == 0)
        g_array_append_vals(tips, &(Tip){*git_object_id(commit), git_commit_time((git_commit *)commit)}, 1);
    return 0;
}

static int newest_first(const void *one, const void *other)
{
    const Tip *a = one, *b = other;
    return a->time == b->time ? git_oid_cmp(&a->id, &b->id) : a->time < b->time ? 1 : -1;
}

bool refs_keep_newest(const Job *job, git_repository *mirror, GError **error)
{
    g_autoptr(GArray) tips = g_array_new(FALSE, FALSE, sizeof(Tip));
    if (!job_check(git_reference_foreach(mirror, add_tip, tips), "listing branches", error))
        return false;
    if (tips->len <= MAX_OFFERED)
        return true;
    g_array_sort(tips, newest_first);
    json_auto_t *refs = json_object();
    for (unsigned i = 0; i < tips->len && json_object_size(refs) < MAX_OFFERED; i++) {
        const char *id = git_oid_tostr_s(&g_array_index(tips, Tip, i).id);
        g_autofree char *name = g_strconcat("refs/heads/", id, NULL);
        json_object_set_new(refs, name, json_string(id));
    }
    return write_packed_refs(job, refs, error);
}

json_t *refs_update(const Job *job, git_repository *mirror, git_remote *remote, GError **error)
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

bool refs_note_push_bases(const Job *job, const GArray *tips, GError **error)
{
    g_autofree char *path = g_build_filename(job->quarantine, PUSH_BASES_FILE, NULL);
    return g_file_set_contents_full(path, tips->data, (gssize)(tips->len * sizeof(git_oid)), G_FILE_SET_CONTENTS_NONE,
                                    0600, error);
}

static bool is_advertised(const git_remote_head **heads, size_t count, const git_oid *id)
{
    for (size_t i = 0; i < count; i++)
        if (git_oid_equal(&heads[i]->oid, id))
            return true;
    return false;
}

void refs_skip_unrelated(const Job *job, git_remote *remote, const char *ref)
{
    g_autofree char *path = g_build_filename(job->quarantine, PUSH_BASES_FILE, NULL);
    g_autofree char *content = NULL;
    const git_remote_head **heads = NULL;
    size_t size = 0, count = 0;
    if (!g_file_get_contents(path, &content, &size, NULL) || git_remote_ls(&heads, &count, remote) < 0)
        return;
    const git_oid *bases = (const git_oid *)content;
    size_t base_count = size / sizeof *bases;
    for (size_t i = 0; i < base_count; i++)
        if (!is_advertised(heads, count, &bases[i]))
            return;
    /* libgit2 has no option for this, but it passes over a ref whose id is zero. */
    for (size_t i = 0; i < count; i++)
        if (!g_str_equal(heads[i]->name, ref) &&
            !bsearch(&heads[i]->oid, bases, base_count, sizeof *bases, job_compare_ids))
            ((git_remote_head *)heads[i])->oid = (git_oid){0};
}
