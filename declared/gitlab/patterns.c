#include "declared/gitlab/patterns.h"

enum { MAX_PATTERN = 300, MAX_FOUND = 150, MAX_DEPTH = 12 };

GRegex *gitlab_pattern_regex(const char *pattern)
{
    if (strlen(pattern) > MAX_PATTERN)
        return NULL;
    g_autoptr(GString) regex = g_string_new("(*LIMIT_MATCH=20000)^");
    int braces = 0;
    for (const char *at = pattern + strspn(pattern, "/"); *at; at++) {
        size_t stars = strspn(at, "*");
        if (stars > 0) {
            bool is_folders = stars > 1 && at[stars] == '/';
            g_string_append(regex, is_folders ? "(?:.*/)?" : stars > 1 ? ".*" : "[^/]*");
            at += stars - !is_folders;
        } else if (*at == '{' || (braces > 0 && strchr(",}", *at))) {
            g_string_append(regex, *at == '{' ? "(?:" : *at == ',' ? "|" : ")");
            braces += (*at == '{') - (*at == '}');
        } else {
            g_string_append_printf(regex, g_ascii_ispunct(*at) ? "\\%c" : "%c", *at);
        }
    }
    return g_regex_new(g_string_append(regex, "\\z")->str, 0, 0, NULL);
}

static void search(Reader *reader, const GRegex *regex, const char *folder, int depth, guint most, GPtrArray *found)
{
    for (const char *const *name = reader_list(reader, folder); *name && found->len < most; name++) {
        g_autofree char *path = g_str_equal(folder, ".") ? g_strdup(*name) : g_strconcat(folder, "/", *name, NULL);
        if (!reader_spend(reader, strlen(path)))
            return;
        if (!g_str_has_suffix(path, "/")) {
            if (g_regex_match(regex, path, 0, NULL))
                g_ptr_array_add(found, g_steal_pointer(&path));
        } else if (depth > 0) {
            path[strlen(path) - 1] = '\0';
            search(reader, regex, path, depth - 1, most, found);
        }
    }
}

GStrv gitlab_find_files(Reader *reader, const char *pattern, bool first_only)
{
    g_autofree char *plain = CAPTURE(pattern, "\\A(?:\\.?/)*(.*)");
    g_autofree char *folder = CAPTURE(plain, "\\A([^*{]*)/");
    g_autoptr(GRegex) regex = gitlab_pattern_regex(plain);
    const char *rest = plain + (folder ? strlen(folder) + 1 : 0);
    GPtrArray *found = g_ptr_array_new();
    if (regex)
        search(reader, regex, folder ?: ".", MATCHES(rest, "/|\\*\\*") ? MAX_DEPTH : 0, first_only ? 1 : MAX_FOUND,
               found);
    g_ptr_array_add(found, NULL);
    return (GStrv)g_ptr_array_free(found, FALSE);
}
