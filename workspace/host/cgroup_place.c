#include "workspace/host/cgroup_place.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static bool lists(const char *commas, const char *name)
{
    g_auto(GStrv) names = g_strsplit(commas, ",", -1);
    return g_strv_contains((const char *const *)names, name);
}

/* Lines read "ID:CONTROLLERS:PATH". */
static char *membership(const char *memberships, const char *controller)
{
    g_auto(GStrv) lines = g_strsplit(memberships, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 && (controller ? lists(fields[1], controller) : !*fields[1]))
            return g_strdup(fields[2]);
    }
    return NULL;
}

/* A line reads "ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS". In a container ROOT may be our own group. */
static char *place_in_mount(const char *line, const char *path, const char *controller)
{
    const char *separator = strstr(line, " - ");
    g_auto(GStrv) mount = g_strsplit(line, " ", 6);
    g_auto(GStrv) source = g_strsplit(separator ? separator + 3 : "", " ", 3);
    if (g_strv_length(mount) < 6 || g_strv_length(source) < 3)
        return NULL;
    if (!g_str_equal(source[0], controller ? "cgroup" : "cgroup2") || (controller && !lists(source[2], controller)))
        return NULL;
    g_autofree char *root = g_strcompress(g_str_equal(mount[3], "/") ? "" : mount[3]);
    g_autofree char *point = g_strcompress(mount[4]);
    if (!g_str_has_prefix(path, root) || g_str_has_prefix(path, "/.."))
        return NULL;
    const char *rest = path + strlen(root);
    if (*rest && *rest != '/')
        return NULL;
    return g_strconcat(point, g_str_equal(rest, "/") ? "" : rest, NULL);
}

char *cgroup_place(const char *memberships, const char *mounts, const char *controller)
{
    g_autofree char *path = membership(memberships, controller);
    g_auto(GStrv) lines = g_strsplit(mounts, "\n", -1);
    char *place = NULL;
    for (char **line = lines; path && !place && *line; line++)
        place = place_in_mount(*line, path, controller);
    return place;
}
