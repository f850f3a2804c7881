/* The folder that every new home starts as. It is copied for each thread, so it holds only links and small files. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "steps.sh.h"
#include "workspace/install/commands.h"

#define LAUNCHER HOME_OURS "/launcher"
#define BROWSER HOME_OURS "/chromium"
#define PYTHON_WITH_GYP HOME_OURS "/python/with-gyp"
#define PLAYWRIGHT ".cache/ms-playwright"

static const struct {
    const char *name, *needs, *unless;
} launchers[] = {
    {"pnpm", "node", NULL},     {"pnpx", "node", NULL}, {"yarn", "node", NULL},  {"yarnpkg", "node", NULL},
    {"corepack", "node", NULL}, {"uv", "python", "uv"}, {"uvx", "python", "uv"}, {"pipenv", "python", NULL},
};

/* Playwright has no setting for another browser: each release looks in a folder named after its own build number.
 * These reach from release 1.40 to some way past 1.66. */
static const struct {
    const char *name;
    int first, last;
} playwright_builds[] = {{"chromium", 1091, 1320}, {"chromium_headless_shell", 1148, 1320}, {"ffmpeg", 1009, 1020}};

static const char *const playwright_folders[] = {"chrome-linux", "chrome-linux64", "chrome-linux-arm64",
                                                 "chrome-headless-shell-linux64", "chrome-headless-shell-linux-arm64"};
static const char *const playwright_programs[] = {"chrome", "headless_shell", "chrome-headless-shell"};

static const char *const variables[][2] = {
    /* The system's folder for `npm install --global` is read-only. */
    {"npm_config_prefix", WORKSPACE_HOME "/.local"},
    {"npm_config_update_notifier", "false"},
    {"PIP_DISABLE_PIP_VERSION_CHECK", "1"},
    {"YARN_ENABLE_TELEMETRY", "0"},
    /* Those downloads are not in a registry. */
    {"UV_PYTHON_DOWNLOADS", "never"},
};

static const char *const browser_variables[][2] = {
    {"PLAYWRIGHT_SKIP_BROWSER_GC", "1"},        {"PLAYWRIGHT_SKIP_VALIDATE_HOST_REQUIREMENTS", "1"},
    {"PUPPETEER_SKIP_DOWNLOAD", "true"},        {"PUPPETEER_EXECUTABLE_PATH", WORKSPACE_HOME "/" BROWSER},
    {"CHROME_BIN", WORKSPACE_HOME "/" BROWSER},
};

static char *make_parent(const Installer *installer, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(installer->staged, "home", name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    if (g_mkdir_with_parents(parent, 0755) < 0)
        return or_null(fail_errno(error, errno, "making %s", parent));
    return g_steal_pointer(&path);
}

bool home_write(const Installer *installer, const char *name, const char *text, bool executable, GError **error)
{
    g_autofree char *path = make_parent(installer, name, error);
    return path && file_write(path, text, strlen(text), executable ? 0755 : 0644, error);
}

static bool home_link(const Installer *installer, const char *folder, const char *name, const char *target,
                      GError **error)
{
    g_autofree char *relative = g_build_filename(folder, name, NULL);
    g_autofree char *path = make_parent(installer, relative, error);
    return path && (symlink(target, path) == 0 || fail_errno(error, errno, "making %s", path));
}

static bool unpack(const Installer *installer, const char *base64, GError **error)
{
    size_t size = 0;
    g_autofree unsigned char *data = g_base64_decode(base64, &size);
    g_autofree char *archive = g_build_filename(installer->scratch, "environment.tar", NULL);
    g_autofree char *home = g_build_filename(installer->staged, "home", NULL);
    g_auto(Outcome) tar = {0};
    if (!file_write(archive, data, size, 0600, error) ||
        !machine_run(SH_UNPACK_HOME, (const char *[]){archive, home, NULL}, NULL, &tar, installer->wait, error))
        return false;
    g_autofree char *tail = outcome_tail(&tar);
    return tar.status == 0 || fail(error, ERROR_FAILED, "%s", tail);
}

/* Made inside a workspace, so that it suits an image's Python too. */
static bool add_environment(const Installer *installer, GError **error)
{
    if (json_array_has_text(installer->absent, "Python"))
        return true;
    json_auto_t *args = json_pack("[s, s]", HOME_VENV, HOME_OURS "/python");
    g_auto(Outcome) made = {0};
    if (!trial_start(installer, "home", error) ||
        !trial_run(installer, "home", install_script("environment.sh"), args, &made, error))
        return false;
    g_autofree char *tail = outcome_tail(&made);
    return made.status == 0 ? unpack(installer, made.output, error) : fail(error, ERROR_FAILED, "%s", tail);
}

static bool add_launchers(const Installer *installer, GError **error)
{
    if (!home_write(installer, LAUNCHER, install_script("launcher.sh"), true, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++) {
        bool wanted = toolchains_have(installer, launchers[i].needs) &&
                      !(launchers[i].unless && toolchains_have(installer, launchers[i].unless));
        if (wanted && !home_link(installer, HOME_OURS "/bin", launchers[i].name, "../launcher", error))
            return false;
    }
    return true;
}

static bool add_project_python(const Installer *installer, GError **error)
{
    static const char *const names[] = {"python3", "pip", "pip3", "pytest"};
    bool ok = home_write(installer, HOME_PROJECT_PYTHON "/python", install_script("project_python.sh"), true, error);
    for (size_t i = 0; ok && i < G_N_ELEMENTS(names); i++)
        ok = home_link(installer, HOME_PROJECT_PYTHON, names[i], "python", error);
    return ok;
}

static bool add_playwright(const Installer *installer, GError **error)
{
    /* With the marker there, `playwright install chromium` has nothing to download. */
    bool ok = home_write(installer, PLAYWRIGHT "/thimble/INSTALLATION_COMPLETE", "", false, error);
    for (size_t i = 0; ok && i < G_N_ELEMENTS(playwright_folders); i++)
        ok = home_link(installer, PLAYWRIGHT "/thimble", playwright_folders[i], ".", error);
    for (size_t i = 0; ok && i < G_N_ELEMENTS(playwright_programs); i++)
        ok = home_link(installer, PLAYWRIGHT "/thimble", playwright_programs[i], WORKSPACE_HOME "/" BROWSER, error);
    for (size_t i = 0; i < G_N_ELEMENTS(playwright_builds); i++) {
        for (int build = playwright_builds[i].first; ok && build <= playwright_builds[i].last; build++) {
            g_autofree char *name = g_strdup_printf("%s-%d", playwright_builds[i].name, build);
            ok = home_link(installer, PLAYWRIGHT, name, "thimble", error);
        }
    }
    return ok;
}

static void set_variables(Installer *installer, const char *const table[][2], size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_object_set_new(json_object_get(installer->record, "env"), table[i][0], json_string(table[i][1]));
}

static void name_python_for_gyp(Installer *installer)
{
    static const char *const variable[][2] = {{"NODE_GYP_FORCE_PYTHON", WORKSPACE_HOME "/" PYTHON_WITH_GYP}};
    g_autofree char *link = g_build_filename(installer->staged, "home", PYTHON_WITH_GYP, NULL);
    if (g_file_test(link, G_FILE_TEST_IS_SYMLINK))
        set_variables(installer, variable, 1);
}

static bool add_browser(Installer *installer, GError **error)
{
    if (!json_get_text(installer->record, "browser", NULL))
        return true;
    set_variables(installer, browser_variables, G_N_ELEMENTS(browser_variables));
    return home_write(installer, BROWSER, install_script("browser.sh"), true, error) &&
           add_playwright(installer, error);
}

bool home_make(Installer *installer, GError **error)
{
    if (!add_environment(installer, error))
        return fail_prefix(error, "making Python's virtual environment");
    set_variables(installer, variables, G_N_ELEMENTS(variables));
    name_python_for_gyp(installer);
    /* npx, as of npm 9, fails if its prefix has no lib folder. */
    g_autofree char *modules = make_parent(installer, ".local/lib/node_modules", error);
    return modules && add_launchers(installer, error) && add_project_python(installer, error) &&
           add_browser(installer, error) && installer_save(installer, error);
}
