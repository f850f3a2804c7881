#include "git/repo/job/refs.h"

#include <fcntl.h>
#include <string.h>

#include "base/fd.h"

#define PUSH_BASES_FILE "push-bases"

static bool is_mirrored(const char *name)
{
    return (g_str_has_prefix(name, "refs/heads/") || g_str_has_prefix(name, "refs/tags/")) && repo_is_ref_name(name);
}

static void add_ref(json_t *listing, const char *name, const git_oid *id, const char *target)
{
    job_heartbeat();
    if (g_str_equal(name, "HEAD"))
        json_object_set_new(listing, "head", json_text(target));
    if (is_mirrored(name))
        json_object_set_new(json_object_get(listing, "refs"), name, json_string(git_oid_tostr_s(id)));
}

json_t *refs_advertised(git_remote *remote, GError **error)
{
    const git_remote_head **heads = NULL;
    size_t count = 0;
    if (!job_check(git_remote_ls(&heads, &count, remote), "listing branches", error))
        return NULL;
    json_t *listing = json_pack("{s:n, s:{}}", "head", "refs");
    for (size_t i = 0; i < count; i++)
        add_ref(listing, heads[i]->name, &heads[i]->oid, heads[i]->symref_target);
    return listing;
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

json_t *refs_of(git_repository *repository, GError **error)
{
    git_strarray names = {0};
    g_autoptr(git_reference) head = NULL;
    if (!job_check(git_reference_list(&names, repository), "listing branches", error))
        return NULL;
    json_t *listing = json_pack("{s:n, s:{}}", "head", "refs");
    if (git_reference_lookup(&head, repository, "HEAD") == 0)
        add_ref(listing, "HEAD", NULL, git_reference_symbolic_target(head));
    if (names.count > 0)
        qsort(names.strings, names.count, sizeof *names.strings, compare_names);
    git_oid id;
    for (size_t i = 0; i < names.count; i++)
        if (git_reference_name_to_id(&id, repository, names.strings[i]) == 0)
            add_ref(listing, names.strings[i], &id, NULL);
    git_strarray_dispose(&names);
    return listing;
}

git_repository *refs_open_without(const char *folder, GError **error)
{
    g_autoptr(git_repository) repository = job_open(folder, error);
    if (!repository || !job_check(git_repository_set_namespace(repository, "none"), "opening the mirror", error))
        return NULL;
    return g_steal_pointer(&repository);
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

bool refs_write(const Job *job, json_t *refs, GError **error)
{
    /* A mirror may have loose refs, which would override the packed ones. */
    static const char *const loose[] = {"refs/heads", "refs/tags", "refs/namespaces"};
    for (size_t i = 0; i < G_N_ELEMENTS(loose); i++) {
        g_autofree char *folder = g_build_filename(job->mirror, loose[i], NULL);
        if (!file_remove_tree(AT_FDCWD, folder, error))
            return false;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    const char *name = NULL;
    json_t *id = NULL;
    json_object_foreach (refs, name, id)
        g_string_append_printf(text, "%s %s\n", json_string_value(id), name);
    g_autofree char *path = g_build_filename(job->mirror, "packed-refs", NULL);
    return file_write(path, text->str, text->len, 0644, error);
}

bool refs_update(const Job *job, git_repository *mirror, json_t *refs, GError **error)
{
    json_auto_t *targets = json_object();
    const char *name = NULL;
    json_t *text = NULL;
    json_object_foreach (refs, name, text) {
        git_oid id, peeled;
        job_heartbeat();
        if (!job_parse_id(&id, json_string_value(text), error) || !peel(mirror, &id, &peeled, error))
            return false;
        g_autofree char *key = git_oid_equal(&peeled, &id) ? NULL : g_strconcat(name, "^{}", NULL);
        if (key)
            json_object_set_new(targets, key, json_string(git_oid_tostr_s(&peeled)));
    }
    return refs_write(job, refs, error) && json_object_update(refs, targets) == 0;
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

GArray *refs_push_bases(const Job *job)
{
    g_autofree char *path = g_build_filename(job->quarantine, PUSH_BASES_FILE, NULL);
    g_autofree char *content = NULL;
    size_t size = 0;
    if (!g_file_get_contents(path, &content, &size, NULL))
        return NULL;
    return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(git_oid)), content, (unsigned)(size / sizeof(git_oid)));
}

void refs_skip_unrelated(const Job *job, git_remote *remote, const char *ref)
{
    g_autoptr(GArray) bases = refs_push_bases(job);
    const git_remote_head **heads = NULL;
    size_t count = 0;
    if (!bases || git_remote_ls(&heads, &count, remote) < 0)
        return;
    for (unsigned i = 0; i < bases->len; i++)
        if (!is_advertised(heads, count, &g_array_index(bases, git_oid, i)))
            return;
    /* libgit2 has no option for this, but it passes over a ref whose id is zero. */
    for (size_t i = 0; i < count; i++)
        if (!g_str_equal(heads[i]->name, ref) && !g_array_binary_search(bases, &heads[i]->oid, job_compare_ids, NULL))
            ((git_remote_head *)heads[i])->oid = (git_oid){0};
}
