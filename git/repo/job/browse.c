/* Listing, reading and searching a view. */
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "base/token.h"
#include "git/repo/job/content.h"
#include "git/repo/job/view.h"

enum { MAX_LISTED = 5000, MAX_MATCHES = 200, MAX_MATCH_BYTES = 300, MAX_CONTEXT = 20, MAX_SEARCHED_FILE = 16 << 20 };

typedef struct Walk {
    const View *view;
    const char *glob; /* optional */
    bool recursive;
    bool (*visit)(struct Walk *walk, const char *path, const git_tree_entry *entry); /* false ends the walk */
    void *data;
    const char *prefix;
} Walk;

static int on_entry(const char *root, const git_tree_entry *entry, void *data)
{
    Walk *walk = data;
    job_heartbeat();
    bool is_folder = git_tree_entry_type(entry) == GIT_OBJECT_TREE;
    if (is_folder && walk->recursive)
        return 0;
    g_autofree char *inner = g_strconcat(root, git_tree_entry_name(entry), NULL);
    g_autofree char *path = g_strconcat(walk->prefix, inner, NULL);
    bool wanted =
        text_is_empty(walk->glob) || path_matches_glob(inner, walk->glob) || path_matches_glob(path, walk->glob);
    return wanted && !walk->visit(walk, path, entry) ? GIT_EUSER : is_folder;
}

static bool walk_view(Walk *walk, GError **error)
{
    const View *view = walk->view;
    g_autoptr(git_tree_entry) entry = *view->path ? view_entry(view, error) : NULL;
    if (*view->path && !entry)
        return false;
    if (entry && git_tree_entry_type(entry) != GIT_OBJECT_TREE) {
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
    if (!members_parse(job->args, MEMBERS({"glob", .optional = true, .text = &walk.glob}), error))
        return NULL;
    walk.recursive = !text_is_empty(walk.glob);
    if (!members_parse(job->args, MEMBERS({"recursive", .optional = true, .flag = &walk.recursive}), error) ||
        !view_open(&view, job, error) || !walk_view(&walk, error))
        return NULL;
    bool cut = json_array_remove(entries, MAX_LISTED) == 0;
    return json_pack("{s:O, s:b}", "entries", entries, "cut", cut);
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

typedef struct {
    GRegex *regex;
    size_t context, matches;
    GString *text;
} Search;

static void show_line(Search *search, const char *path, size_t index, const char *line, bool matched)
{
    g_autofree char *start = g_strndup(line, 2 * MAX_MATCH_BYTES);
    g_autofree char *shown = g_strchomp(text_clip(start, MAX_MATCH_BYTES));
    char mark = matched ? ':' : '-';
    g_string_append_printf(search->text, "%s%c%zu%c%s\n", path, mark, index + 1, mark, shown);
}

static bool is_full(const Search *search)
{
    return search->matches >= MAX_MATCHES || search->text->len >= VIEW_MAX_TEXT;
}

/* From the whole file, since only its header tells that a line belongs to a key. */
static GStrv masked_lines(const char *text)
{
    g_autofree char *masked = token_mask(text);
    return g_strsplit(masked, "\n", -1);
}

static void search_lines(Search *search, const char *path, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_auto(GStrv) shown = NULL;
    size_t unshown = 0;
    size_t context_ends = 0;
    for (size_t i = 0; lines[i] && (lines[i + 1] || *lines[i]) && !is_full(search); i++) {
        if (g_str_has_suffix(lines[i], "\r"))
            lines[i][strlen(lines[i]) - 1] = '\0';
        bool matched = g_regex_match(search->regex, lines[i], 0, NULL);
        if (!matched && i >= context_ends)
            continue;
        shown = shown ?: masked_lines(text);
        for (size_t before = MAX(unshown, i - MIN(i, search->context)); before < i; before++)
            show_line(search, path, before, shown[before], false);
        show_line(search, path, i, shown[i], matched);
        unshown = i + 1;
        search->matches += matched;
        context_ends = matched ? i + 1 + search->context : context_ends;
    }
}

static bool search_entry(Walk *walk, const char *path, const git_tree_entry *entry)
{
    g_autoptr(git_blob) blob = NULL;
    if (git_tree_entry_type(entry) != GIT_OBJECT_BLOB || size_of(walk->view, entry) > MAX_SEARCHED_FILE ||
        git_blob_lookup(&blob, walk->view->repository, git_tree_entry_id(entry)) < 0 || git_blob_is_binary(blob))
        return true;
    g_autofree char *text = text_from_bytes(git_blob_rawcontent(blob), (size_t)git_blob_rawsize(blob));
    search_lines(walk->data, path, text);
    return !is_full(walk->data);
}

typedef struct {
    const char *pattern, *glob;
    bool ignore_case;
    int64_t context;
} SearchArgs;

json_t *job_search(const Job *job, GError **error)
{
    SearchArgs args = {0};
    if (!members_parse(job->args,
                       MEMBERS({"pattern", .text = &args.pattern}, {"glob", .optional = true, .text = &args.glob},
                               {"ignore_case", .optional = true, .flag = &args.ignore_case},
                               {"context", .optional = true, .number = &args.context}),
                       error))
        return NULL;
    g_autoptr(GError) cause = NULL;
    g_autoptr(GRegex) regex = g_regex_new(args.pattern, args.ignore_case ? G_REGEX_CASELESS : 0, 0, &cause);
    if (!regex)
        return or_null(fail(error, ERROR_INVALID, "%s", cause->message));
    g_autoptr(GString) text = g_string_new(NULL);
    Search search = {.regex = regex, .context = (size_t)CLAMP(args.context, 0, MAX_CONTEXT), .text = text};
    g_auto(View) view = {0};
    Walk walk = {&view, args.glob, true, search_entry, &search, NULL};
    if (!view_open(&view, job, error) || !walk_view(&walk, error))
        return NULL;
    static const char more[] = "there may be more; narrow the pattern, the path or the glob";
    if (search.matches >= MAX_MATCHES)
        g_string_append_printf(text, "[%s]\n", more);
    return view_text(text, "No matches.", more);
}
