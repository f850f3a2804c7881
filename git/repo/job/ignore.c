#include "git/repo/job/ignore.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* libgit2 takes rules only for the root, so each is rewritten to begin there. `folder` is empty or ends with a slash.
 */
static void append_rule(GString *rules, const char *folder, char *line)
{
    if (g_str_has_suffix(line, "\r"))
        line[strlen(line) - 1] = '\0';
    if (line[0] == '#' || line[strspn(line, " ")] == '\0')
        return;
    bool negated = line[0] == '!';
    const char *pattern = line + negated, *slash = strchr(pattern, '/');
    bool anchored = slash && slash[1 + strspn(slash + 1, " ")] != '\0';
    g_string_append(rules, negated ? "!/" : "/");
    for (const char *c = folder; *c; c++)
        g_string_append_printf(rules, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    g_string_append_printf(rules, "%s%s\n", anchored ? "" : "**/", pattern + (pattern[0] == '/'));
}

static void append_rules(GString *rules, git_repository *repository, const git_tree *tree, const char *folder)
{
    g_autofree char *path = g_strconcat(folder, ".gitignore", NULL);
    g_autoptr(git_tree_entry) entry = NULL;
    g_autoptr(git_blob) blob = NULL;
    if (git_tree_entry_bypath(&entry, tree, path) < 0 || git_tree_entry_filemode(entry) == GIT_FILEMODE_LINK ||
        git_blob_lookup(&blob, repository, git_tree_entry_id(entry)) < 0)
        return;
    g_autofree char *text = g_strndup(git_blob_rawcontent(blob), git_blob_rawsize(blob));
    g_auto(GStrv) lines =
        g_strsplit(text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0), "\n", -1);
    for (char **line = lines; *line; line++)
        append_rule(rules, folder, *line);
}

/* From the top, since no rule can take a file out of an ignored folder. */
bool ignore_check(git_repository *repository, const git_tree *tree, const char *path, bool *ignored, GError **error)
{
    g_autoptr(GString) rules = g_string_new(NULL);
    int found = 0;
    for (size_t length = 0; !found && path[length];) {
        g_autofree char *folder = g_strndup(path, length);
        append_rules(rules, repository, tree, folder);
        length += strcspn(path + length, "/");
        length += path[length] == '/';
        g_autofree char *step = g_strndup(path, length);
        if (!job_check(git_ignore_clear_internal_rules(repository), "reading .gitignore", error) ||
            !job_check(git_ignore_add_rule(repository, rules->str), "reading .gitignore", error) ||
            !job_check(git_ignore_path_is_ignored(&found, repository, step), "reading .gitignore", error))
            return false;
    }
    *ignored = found;
    return true;
}
