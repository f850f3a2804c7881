#include "git/repo/job/find.h"

#include <limits.h>

#include "base/fd.h"
#include "base/text.h"

enum { MAX_LINKS = 8 };

typedef struct {
    const View *view;
    char *path; /* with the links that were met so far replaced */
    size_t limit;
    bool any_case;
    int links, links_to_file;
} Finder;

static GBytes *read_blob(const View *view, const git_tree_entry *entry, size_t limit, GError **error)
{
    g_autoptr(git_odb) objects = NULL;
    g_autoptr(git_blob) blob = NULL;
    size_t size = 0;
    git_object_t type;
    if (!job_check(git_repository_odb(&objects, view->repository), "opening the objects", error) ||
        !job_check(git_odb_read_header(&size, &type, objects, git_tree_entry_id(entry)), "reading it", error))
        return NULL;
    g_autofree char *most = size > limit ? text_size(limit) : NULL;
    if (most)
        return or_null(fail(error, ERROR_TOO_LARGE, "it is larger than %s", most));
    if (!job_check(git_blob_lookup(&blob, view->repository, git_tree_entry_id(entry)), "reading it", error))
        return NULL;
    return g_bytes_new(git_blob_rawcontent(blob), size);
}

static const git_tree_entry *find_entry(const git_tree *folder, const char *name, bool any_case)
{
    const git_tree_entry *entry = git_tree_entry_byname(folder, name);
    for (size_t i = 0; !entry && any_case && i < git_tree_entrycount(folder); i++)
        if (g_ascii_strcasecmp(git_tree_entry_name(git_tree_entry_byindex(folder, i)), name) == 0)
            entry = git_tree_entry_byindex(folder, i);
    return entry;
}

/* `link` begins with a slash, and `rest` is what follows it in the path. */
static bool follow(Finder *finder, const git_tree_entry *entry, const char *link, char **rest, GError **error)
{
    g_autoptr(GBytes) content = read_blob(finder->view, entry, PATH_MAX, error);
    if (!content)
        return false;
    g_autofree char *target = g_strndup(g_bytes_get_data(content, NULL) ?: "", g_bytes_get_size(content));
    g_autofree char *beside = g_strconcat(link, "/..", NULL);
    g_autofree char *start = g_canonicalize_filename(target, beside);
    g_autofree char *end = g_strjoinv("/", rest);
    g_free(finder->path);
    finder->path = g_build_filename(start + 1, end, NULL);
    finder->links++;
    finder->links_to_file += !*rest;
    return true;
}

/* NULL with no error means that a link has changed the path. */
static GBytes *walk(Finder *finder, GError **error)
{
    g_auto(GStrv) names = g_strsplit(finder->path, "/", -1);
    g_autoptr(GString) walked = g_string_new(NULL);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func((GDestroyNotify)git_tree_free);
    git_tree *folder = finder->view->tree;
    for (char **name = names; folder && *name; name++) {
        const git_tree_entry *entry = find_entry(folder, *name, finder->any_case);
        if (!entry)
            break;
        g_string_append_printf(walked, "/%s", git_tree_entry_name(entry));
        if (git_tree_entry_filemode(entry) == GIT_FILEMODE_LINK)
            return or_null(follow(finder, entry, walked->str, name + 1, error));
        if (!name[1] && git_tree_entry_type(entry) == GIT_OBJECT_BLOB) {
            g_free(finder->path);
            finder->path = g_strdup(walked->str + 1);
            return read_blob(finder->view, entry, finder->limit, error);
        }
        if (git_tree_entry_type(entry) != GIT_OBJECT_TREE ||
            git_tree_lookup(&folder, finder->view->repository, git_tree_entry_id(entry)) < 0)
            break;
        g_ptr_array_add(folders, folder);
    }
    if (finder->links_to_file > 0)
        return or_null(fail(error, ERROR_INVALID, "it is a link that leads to no file of the repository"));
    return or_null(fail(error, ERROR_NOT_FOUND, "there is no such file"));
}

GBytes *find_file(const View *view, const FileSearch *search, char **found, GError **error)
{
    Finder finder = {view, g_strdup(search->path), search->limit, .any_case = search->any_case};
    g_autoptr(GError) cause = NULL;
    GBytes *content = NULL;
    while (!content && !cause && finder.links <= MAX_LINKS)
        content = walk(&finder, &cause);
    g_autofree char *path = finder.path;
    if (found)
        *found = g_steal_pointer(&path);
    if (content || cause)
        return content ?: or_null(fail_take(error, &cause));
    return or_null(fail(error, ERROR_INVALID, "it is a link that leads through too many others"));
}

json_t *job_find(const Job *job, GError **error)
{
    g_auto(View) view = {0};
    const json_t *paths = NULL;
    int64_t limit = 0;
    if (!members_parse(job->args, MEMBERS({"paths", .texts = &paths}, {"limit", .size = &limit}), error) ||
        !view_open(&view, job, error) || !view_reset_file(error))
        return NULL;
    json_auto_t *files = json_array();
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const FileSearch search = {json_string_value(json_array_get(paths, i)), (size_t)limit, .any_case = true};
        g_autoptr(GError) cause = NULL;
        g_autofree char *found = NULL;
        g_autoptr(GBytes) content = find_file(&view, &search, &found, &cause);
        size_t size = content ? g_bytes_get_size(content) : 0;
        if (content && !fd_write_all(REPO_JOB_FILE, g_bytes_get_data(content, NULL), size, error))
            return NULL;
        if (!error_is(cause, ERROR_NOT_FOUND))
            json_array_append_new(files, json_pack("{s:o, s:I, s:o?}", "path", json_text(content ? found : search.path),
                                                   "size", (json_int_t)size, "problem",
                                                   cause ? json_text(cause->message) : NULL));
    }
    return json_pack("{s:O}", "files", files);
}
