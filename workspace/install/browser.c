/* Finding a build of Chromium that can run inside a workspace. */
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "workspace/install/installer.h"

#define OTHER_BUILDS \
    "Install Google Chrome's .deb package, which Thimble finds by itself, or unpack any build of Chromium under " \
    "/opt and pass --browser PATH."

enum { MAX_WRAPPER = 64 << 10 };

/* In order of preference. Those that begin with ~ are the builds that Playwright and Puppeteer download. */
static const char *const usual_places[] = {
    "/usr/bin/chromium",
    "/usr/local/bin/chromium",
    "/usr/bin/chromium-browser",
    "/opt/google/chrome/chrome",
    "/opt/microsoft/msedge/msedge",
    "~/.cache/ms-playwright/chromium-*/chrome-linux*/chrome",
    "~/.cache/puppeteer/chrome/*/chrome-linux*/chrome",
};

/* A snap needs snapd and mounts of its own. Ubuntu's package is a script that starts one. */
static bool is_snap(const char *real)
{
    if (g_str_has_prefix(real, "/snap/") || g_str_has_suffix(real, "/bin/snap"))
        return true;
    g_autoptr(GBytes) script = file_read(real, MAX_WRAPPER, NULL);
    return script && strstr(g_bytes_get_data(script, NULL), "/snap/bin/");
}

static bool use_from_machine(Installer *installer, const char *path, GError **error)
{
    g_autofree char *real = realpath(path, NULL);
    if (!real)
        return fail_errno(error, errno, "looking at %s", path);
    if (access(real, X_OK) < 0 || !g_file_test(real, G_FILE_TEST_IS_REGULAR))
        return fail(error, ERROR_INVALID, "%s is not a program", path);
    if (is_snap(real))
        return fail(error, ERROR_INVALID, "%s is a snap, which cannot run inside a workspace" NEXT_STEP OTHER_BUILDS,
                    path);
    g_autofree char *folder = g_path_get_dirname(real);
    if (!g_str_has_prefix(real, "/usr/") && !sources_add_bind(installer, folder, error))
        return false;
    json_object_set_new(installer->record, "browser", json_text(real));
    return true;
}

/* Links are not followed: an absolute one means something else out here. */
static bool use_from_image(Installer *installer, const char *path)
{
    const char *image = json_get_text(installer->record, "image", NULL);
    g_autofree char *outside = image && path[0] == '/' ? g_build_filename(image, path, NULL) : NULL;
    struct stat status;
    if (!outside || lstat(outside, &status) < 0 || (S_ISREG(status.st_mode) && is_snap(outside)))
        return false;
    json_object_set_new(installer->record, "browser", json_text(path));
    return true;
}

static bool use_last_match(Installer *installer, const char *pattern)
{
    glob_t found = {0};
    bool used = glob(pattern, GLOB_TILDE, NULL, &found) == 0 &&
                use_from_machine(installer, found.gl_pathv[found.gl_pathc - 1], NULL);
    globfree(&found);
    return used;
}

bool browser_is_in_usual_place(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(usual_places); i++) {
        g_autofree char *pattern = g_strdelimit(g_strdup(usual_places[i]), "~", '*');
        if (g_pattern_match_simple(pattern, path))
            return true;
    }
    return false;
}

bool browser_find(Installer *installer, GError **error)
{
    const char *given = installer->options.browser;
    if (given)
        return use_from_image(installer, given) || use_from_machine(installer, given, error) ||
               options_fail(installer, "browser", given, error);
    for (size_t i = 0; i < G_N_ELEMENTS(usual_places); i++)
        if (installer->options.image ? use_from_image(installer, usual_places[i])
                                     : use_last_match(installer, usual_places[i]))
            break;
    return true;
}

bool browser_has_package(GError **error)
{
    g_autofree char *id = g_get_os_info(G_OS_INFO_KEY_ID);
    g_autofree char *like = g_get_os_info("ID_LIKE");
    /* Mint packages a real one. */
    bool ubuntu = g_strcmp0(id, "ubuntu") == 0 || (like && strstr(like, "ubuntu") && g_strcmp0(id, "linuxmint") != 0);
    if (!ubuntu)
        return true;
    return fail(error, ERROR_TOOL_MISSING,
                "Ubuntu's Chromium is a snap, which cannot run inside a workspace" NEXT_STEP OTHER_BUILDS);
}
