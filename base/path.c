#include "base/path.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

const char *path_within(const char *path, const char *folder)
{
    size_t length = g_str_equal(folder, "/") ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/') ? path + length : NULL;
}

/* After a mismatch only the last two stars need take one more folder, so no glob makes this slow. */
static bool parts_match(char **names, char **globs)
{
    char **retry_names = NULL, **retry_globs = NULL;
    while (*names) {
        if (*globs && g_str_equal(*globs, "**")) {
            retry_names = names;
            retry_globs = ++globs;
        } else if (*globs && fnmatch(*globs, *names, 0) == 0) {
            names++;
            globs++;
        } else if (retry_names) {
            names = ++retry_names;
            globs = retry_globs;
        } else {
            return false;
        }
    }
    return !*globs;
}

bool path_matches_glob(const char *path, const char *glob)
{
    const char *slash = strrchr(path, '/');
    if (!strchr(glob, '/'))
        return fnmatch(glob, slash ? slash + 1 : path, 0) == 0;
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    g_auto(GStrv) globs = g_strsplit(glob, "/", -1);
    return parts_match(names, globs);
}
