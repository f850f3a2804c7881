#include "base/path.h"

#include <string.h>

const char *path_within(const char *path, const char *folder)
{
    size_t length = g_str_equal(folder, "/") ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/') ? path + length : NULL;
}

char *path_as_typed(const char *path)
{
    g_autofree char *composed = g_utf8_validate(path, -1, NULL) ? g_utf8_normalize(path, -1, G_NORMALIZE_NFC) : NULL;
    if (!composed)
        return g_strdup(path);
    static const char invisible[] = "\u200B\u200E\u200F\u2060\uFEFF";
    GString *typed = g_string_new(NULL);
    for (const char *at = composed; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        bool sets_direction = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
        if (g_unichar_type(c) == G_UNICODE_SPACE_SEPARATOR)
            g_string_append_c(typed, ' ');
        else if (!sets_direction && !g_utf8_strchr(invisible, -1, c))
            g_string_append_unichar(typed, g_utf8_strchr("‘’", -1, c) ? '\'' : c);
    }
    return g_string_free(typed, FALSE);
}

bool path_has_other_spellings(const char *path)
{
    return !g_str_is_ascii(path) || strpbrk(path, " '");
}

static const char *spelling_among(GStrv names, const char *name)
{
    g_autofree char *wanted = path_as_typed(name);
    const char *found = NULL;
    int count = 0;
    for (; names && *names; names++) {
        if (g_str_equal(*names, name))
            return name;
        g_autofree char *typed = path_as_typed(*names);
        if (g_str_equal(typed, wanted) && count++ == 0)
            found = *names;
    }
    return count == 1 ? found : name;
}

char *path_respell(const char *path, PathLister list, void *data)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    GString *real = g_string_new(NULL);
    for (char **part = parts; *part; part++) {
        g_auto(GStrv) names = path_has_other_spellings(*part) ? list(data, real->str) : NULL;
        g_string_append_printf(real, "%s%s", spelling_among(names, *part), part[1] ? "/" : "");
    }
    return g_string_free(real, FALSE);
}

char *path_expand(const char *given)
{
    return g_str_has_prefix(given, "~/") ? g_build_filename(g_get_home_dir(), given + 2, NULL)
                                         : g_canonicalize_filename(given, NULL);
}
