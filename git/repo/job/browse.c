/* Listing, reading and searching a view. */
#include "base/browse/page.h"
#include "base/browse/pattern.h"
#include "base/browse/search.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "git/repo/job/content.h"
#include "git/repo/job/view.h"

enum { MAX_LISTED = 5000, MAX_SEARCHED_FILE = 80 << 20 };

typedef struct Walk {
    const View *view;
    const Glob *glob; /* optional */
    bool recursive;
    bool (*visit)(struct Walk *walk, const char *path, const git_tree_entry *entry); /* false ends the walk */
    void *data;
    const char *prefix;
    bool has_visited;
} Walk;

static int on_entry(const char *root, const git_tree_entry *entry, void *data)
{
    Walk *walk = data;
    job_heartbeat();
    bool is_folder = git_tree_entry_type(entry) == GIT_OBJECT_TREE;
    if (is_folder && walk->recursive)
        return 0;
    g_autofree char *path = g_strconcat(walk->prefix, root, git_tree_entry_name(entry), NULL);
    bool wanted = !walk->glob || glob_takes(walk->glob, path, strlen(walk->prefix));
    walk->has_visited |= wanted;
    return wanted && !walk->visit(walk, path, entry) ? GIT_EUSER : is_folder;
}

static bool walk_view(Walk *walk, GError **error)
{
    const View *view = walk->view;
    g_autoptr(git_tree_entry) entry = *view->path ? view_entry(view, error) : NULL;
    if (*view->path && !entry)
        return false;
    if (entry && git_tree_entry_type(entry) != GIT_OBJECT_TREE) {
        walk->has_visited = true;
        walk->visit(walk, view->path, entry);
        return true;
    }
    g_autoptr(git_tree) folder = NULL;
    g_autofree char *prefix = g_strconcat(view->path, entry ? "/" : "", NULL);
    walk->prefix = prefix;
    if (entry && !job_check(git_tree_lookup(&folder, view->repository, git_tree_entry_id(entry)), view->path, error))
        return false;
    int result = git_tree_walk(entry ? folder : view->tree, GIT_TREEWALK_PRE, on_entry, walk);
    return result == GIT_EUSER || job_check(result, "reading a tree", error);
}

static const char *kind_of(const git_tree_entry *entry)
{
    switch (git_tree_entry_filemode(entry)) {
    case GIT_FILEMODE_TREE:
        return "folder";
    case GIT_FILEMODE_COMMIT:
        return "submodule";
    case GIT_FILEMODE_LINK:
        return "link";
    case GIT_FILEMODE_BLOB_EXECUTABLE:
        return "executable";
    default:
        return "file";
    }
}

static size_t size_of(const View *view, const git_tree_entry *entry)
{
    g_autoptr(git_odb) objects = NULL;
    size_t size = 0;
    git_object_t type = GIT_OBJECT_INVALID;
    if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB && git_repository_odb(&objects, view->repository) == 0)
        git_odb_read_header(&size, &type, objects, git_tree_entry_id(entry));
    return size;
}

static bool list_entry(Walk *walk, const char *path, const git_tree_entry *entry)
{
    json_array_append_new(walk->data, json_pack("{s:o, s:s, s:I}", "path", json_text(path), "kind", kind_of(entry),
                                                "size", (json_int_t)size_of(walk->view, entry)));
    return json_array_size(walk->data) <= MAX_LISTED;
}

json_t *job_list(const Job *job, GError **error)
{
    g_auto(View) view = {0};
    json_auto_t *entries = json_array();
    Walk walk = {.view = &view, .visit = list_entry, .data = entries};
    if (!members_parse(job->args, MEMBERS({"recursive", .optional = true, .flag = &walk.recursive}), error) ||
        !view_open(&view, job, error) || !walk_view(&walk, error))
        return NULL;
    bool cut = json_array_remove(entries, MAX_LISTED) == 0;
    return json_pack("{s:O, s:b}", "entries", entries, "cut", cut);
}

static Glob *read_glob(const Job *job, bool *is_given, GError **error)
{
    const char *text = "";
    if (!members_parse(job->args, MEMBERS({"glob", .optional = true, .text = &text}), error))
        return NULL;
    *is_given |= *text != '\0';
    return glob_new(text, error);
}

static bool show_entry(Walk *walk, const char *path, const git_tree_entry *entry)
{
    return page_add_entry(walk->data, path, kind_of(entry), size_of(walk->view, entry));
}

json_t *job_show_list(const Job *job, GError **error)
{
    g_auto(View) view = {0};
    g_auto(Page) page = page_start(job->args, 0, NULL);
    bool recursive = false;
    g_autoptr(Glob) glob = read_glob(job, &recursive, error);
    Walk walk = {&view, glob, recursive, show_entry, .data = &page};
    return glob && view_open(&view, job, error) && walk_view(&walk, error)
               ? view_result_take(page_text(&page, "No files.\n"))
               : NULL;
}

static GStrv folder_names(void *data, const char *folder)
{
    const View *view = data;
    g_autoptr(git_tree_entry) entry = NULL;
    g_autoptr(git_tree) inner = NULL;
    if (*folder && git_tree_entry_bypath(&entry, view->tree, folder) == 0)
        git_tree_lookup(&inner, view->repository, git_tree_entry_id(entry));
    const git_tree *tree = *folder ? inner : view->tree;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (size_t i = 0; tree && i < git_tree_entrycount(tree); i++)
        g_strv_builder_add(names, git_tree_entry_name(git_tree_entry_byindex(tree, i)));
    return g_strv_builder_end(names);
}

json_t *job_respell(const Job *job, GError **error)
{
    g_auto(View) view = {0};
    g_autofree char *path = view_open(&view, job, error) ? path_respell(view.path, folder_names, &view) : NULL;
    return path ? json_pack("{s:o}", "path", json_text(path)) : NULL;
}

json_t *job_read(const Job *job, GError **error)
{
    g_auto(View) view = {0};
    int64_t limit = 0;
    if (!members_parse(job->args, MEMBERS({"limit", .size = &limit}), error))
        return NULL;
    g_autoptr(git_tree_entry) entry =
        view_open(&view, job, error) && view_reset_file(error) ? view_entry(&view, error) : NULL;
    if (!entry)
        return NULL;
    if (size_of(&view, entry) > (size_t)limit) {
        g_autofree char *most = text_size((uint64_t)limit);
        return or_null(fail(error, ERROR_TOO_LARGE, "%s is larger than %s", view.path, most));
    }
    g_autoptr(git_blob) blob = NULL;
    if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB &&
        !job_check(git_blob_lookup(&blob, view.repository, git_tree_entry_id(entry)), view.path, error))
        return NULL;
    Content content = {blob ? git_blob_rawcontent(blob) : "", blob ? (size_t)git_blob_rawsize(blob) : 0};
    LfsPointer pointer;
    if (!fd_write_all(REPO_JOB_FILE, content.data, content.size, error))
        return NULL;
    return json_pack("{s:s}", "kind",
                     content_parse_lfs_pointer(content, &pointer) ? "large file in LFS" : kind_of(entry));
}

static bool search_entry(Walk *walk, const char *path, const git_tree_entry *entry)
{
    g_autoptr(git_blob) blob = NULL;
    if (git_tree_entry_filemode(entry) == GIT_FILEMODE_LINK)
        return true;
    if (git_tree_entry_type(entry) != GIT_OBJECT_BLOB)
        search_skip(walk->data, path, "it is a submodule");
    else if (size_of(walk->view, entry) > MAX_SEARCHED_FILE)
        search_skip(walk->data, path, "it is too large");
    else if (git_blob_lookup(&blob, walk->view->repository, git_tree_entry_id(entry)) < 0)
        search_skip(walk->data, path, "it cannot be read");
    return !blob || search_add(walk->data, path, git_blob_rawcontent(blob), (size_t)git_blob_rawsize(blob));
}

json_t *job_search(const Job *job, GError **error)
{
    /* The objects were hashed as they were fetched, and hashing them again would take longer than the search. */
    git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
    g_auto(View) view = {0};
    bool recursive = true;
    g_autoptr(Search) search = search_new(job->args, NULL, error);
    g_autoptr(Glob) glob = search ? read_glob(job, &recursive, error) : NULL;
    Walk walk = {&view, glob, recursive, search_entry, .data = search};
    if (!glob || !view_open(&view, job, error) || !walk_view(&walk, error))
        return NULL;
    if (!walk.has_visited)
        search_note_no_files(search);
    return view_result_take(search_text(search));
}
