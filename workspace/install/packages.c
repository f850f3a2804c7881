/* What every workspace has, and the distribution's packages that provide it. */
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/json.h"
#include "steps.sh.h"
#include "workspace/install/commands.h"

#define SUDO_PROMPT "--prompt=Workspaces need packages that are missing. Password for %p: "

enum { APT_TIMEOUT_S = 1800 };

typedef struct {
    const char *name, *package;
    const char *test, *subject; /* in a workspace, with the subject as $1: whether it is there */
    const char *proof;          /* in a finished one: whether it works; optional */
    bool essential;             /* an image may go without the others */
} Need;

static const Need needs[] = {
    {"git", "git", SH_HAS_PROGRAM, "git", SH_PROVE_GIT, true},
    {"tar", "tar", SH_HAS_PROGRAM, "tar", NULL, true},
    {"jq", "jq", SH_HAS_PROGRAM, "jq", SH_PROVE_JQ, true},
    {"git-lfs", "git-lfs", SH_HAS_PROGRAM, "git-lfs", NULL, false},
    {"curl", "curl", SH_HAS_PROGRAM, "curl", SH_PROVE_CURL, false},
    {"ripgrep", "ripgrep", SH_HAS_PROGRAM, "rg", SH_PROVE_RIPGREP, false},
    {"service names", "netbase", SH_HAS_SERVICE_NAME, "https", NULL, false},
    {"Node", "nodejs", SH_HAS_PROGRAM, "node", SH_PROVE_NODE, false},
    {"npm", "npm", SH_HAS_PROGRAM, "npm", NULL, false},
    {"Python", "python3", SH_HAS_PYTHON_MODULE, "venv", SH_PROVE_PYTHON, false},
    {"venv", "python3-venv", SH_HAS_PYTHON_MODULE, "ensurepip", NULL, false},
    {"pip", "python3-pip", SH_HAS_PYTHON_MODULE, "pip", NULL, false},
    {"pytest", "python3-pytest", SH_HAS_PYTHON_MODULE, "pytest", SH_PROVE_PYTEST, false},
    {"Chromium", "chromium", SH_HAS_BROWSER, "", NULL, false},
    {"fontconfig", "fontconfig", SH_HAS_PROGRAM, "fc-list", NULL, false},
    {"Latin fonts", "fonts-liberation", SH_HAS_FONT, "Liberation Sans", NULL, false},
    {"Noto fonts", "fonts-noto-core", SH_HAS_FONT, "Noto Sans", NULL, false},
    {"CJK fonts", "fonts-noto-cjk", SH_HAS_FONT, ":charset=6ce8,d55c", NULL, false},
    {"emoji fonts", "fonts-noto-color-emoji", SH_HAS_FONT, ":charset=2705:color=true", NULL, false},
    {"ffmpeg", "ffmpeg", SH_HAS_PROGRAM, "ffmpeg", NULL, false},
    {"pdftoppm", "poppler-utils", SH_HAS_PROGRAM, "pdftoppm", NULL, false},
    {"pandas", "python3-pandas", SH_HAS_PYTHON_MODULE, "pandas", NULL, false},
    {"matplotlib", "python3-matplotlib", SH_HAS_PYTHON_MODULE, "matplotlib", NULL, false},
    {"openpyxl", "python3-openpyxl", SH_HAS_PYTHON_MODULE, "openpyxl", NULL, false},
    {"XlsxWriter", "python3-xlsxwriter", SH_HAS_PYTHON_MODULE, "xlsxwriter", NULL, false},
    {"xlrd", "python3-xlrd", SH_HAS_PYTHON_MODULE, "xlrd", NULL, false},
};

/* The table's last rows are only for recordings, data and documents. The other tools work without them. */
enum { OPTIONAL_NEEDS = 7 };

/* Gives the needs whose test fails. */
static GPtrArray *find_missing(const Installer *installer, GError **error)
{
    json_auto_t *tests = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++) {
        json_array_append_new(tests, json_string(needs[i].test));
        json_array_append_new(tests, json_string(needs[i].subject));
    }
    g_auto(Outcome) answers = {0};
    if (!trial_start(installer, "survey", error) ||
        !trial_run(installer, "survey", SH_RUN_TESTS, tests, &answers, error))
        return NULL;
    if (strlen(answers.output) != G_N_ELEMENTS(needs))
        return or_null(fail(error, ERROR_FAILED, "looking for programs in a workspace: %.200s", answers.output));
    GPtrArray *missing = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
        if (answers.output[i] != 'y')
            g_ptr_array_add(missing, (void *)&needs[i]);
    return missing;
}

static GStrv package_names(const GPtrArray *missing)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (unsigned i = 0; i < missing->len; i++)
        g_strv_builder_add(names, ((const Need *)missing->pdata[i])->package);
    return g_strv_builder_end(names);
}

/* An image is the operator's own, so Thimble never changes it. */
static bool accept_image(Installer *installer, const GPtrArray *missing, const char *packages, GError **error)
{
    g_autofree char *image = g_shell_quote(json_get_text(installer->record, "image", ""));
    g_autofree char *command = g_strdup_printf("chroot %s apt-get install --no-install-recommends %s", image, packages);
    for (unsigned i = 0; i < missing->len; i++) {
        const Need *need = missing->pdata[i];
        if (need->essential)
            return fail(error, ERROR_TOOL_MISSING,
                        "the image has no %s, which every workspace needs" NEXT_STEP
                        "Add what it lacks, for example as root: %s",
                        need->name, command);
        json_array_append_new(installer->absent, json_string(need->name));
    }
    installer_report(installer, "The image lacks some of the usual tools. To add them, as root: %s", command);
    return true;
}

/* Not process_spawn: sudo can ask for a password only from the terminal's own process group. Its prompt has a
 * time limit of its own. */
static bool sudo_is_usable(void)
{
    const char *argv[] = {"sudo", isatty(STDIN_FILENO) ? SUDO_PROMPT : "--non-interactive", "true", NULL};
    int status = 0;
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN;
    return g_spawn_sync(NULL, (char **)argv, NULL, flags, NULL, NULL, NULL, NULL, &status, NULL) && status == 0;
}

static bool fail_for_operator(const char *packages, const char *because, GError **error)
{
    return fail(error, ERROR_TOOL_MISSING,
                "workspaces need packages that are missing, and %s" NEXT_STEP
                "As root, run `apt-get install --no-install-recommends %s`, then install again.",
                because, packages);
}

static bool install_packages(const Installer *installer, GStrv names, const char *packages, GError **error)
{
    g_autofree char *apt = g_find_program_in_path("apt-get");
    if (!apt)
        return fail(error, ERROR_TOOL_MISSING,
                    "workspaces need packages that are missing, and this machine has no apt-get" NEXT_STEP
                    "Install your distribution's equivalents of these, then install again: %s",
                    packages);
    if (geteuid() != 0 && !sudo_is_usable())
        return fail_for_operator(packages, "this user cannot use sudo", error);
    installer_report(installer, "Installing %s", packages);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (geteuid() != 0)
        g_strv_builder_add(builder, SH_APT_INSTALL);
    g_strv_builder_addv(builder, (const char **)names);
    g_auto(GStrv) args = g_strv_builder_end(builder);
    g_auto(Outcome) outcome = {0};
    if (!machine_run(geteuid() == 0 ? SH_APT_INSTALL : SH_RUN_WITH_SUDO, (const char *const *)args, "/", &outcome,
                     wait_within(installer->wait, APT_TIMEOUT_S), error))
        return fail_prefix(error, "installing packages");
    g_autofree char *tail = outcome_tail(&outcome);
    g_autofree char *because = g_strconcat("apt-get failed: ", tail, NULL);
    return outcome.status == 0 || fail_for_operator(packages, because, error);
}

bool packages_provide(Installer *installer, bool *changed, GError **error)
{
    g_autoptr(GPtrArray) missing = find_missing(installer, error);
    if (!missing || missing->len == 0)
        return missing != NULL;
    g_auto(GStrv) names = package_names(missing);
    g_autofree char *packages = g_strjoinv(" ", names);
    if (installer->options.image)
        return accept_image(installer, missing, packages, error);
    if (g_strv_contains((const char *const *)names, "chromium") && !browser_has_package(error))
        return false;
    *changed = true;
    g_autoptr(GError) cause = NULL;
    if (install_packages(installer, names, packages, &cause))
        return true;
    if ((const Need *)missing->pdata[0] < needs + G_N_ELEMENTS(needs) - OPTIONAL_NEEDS)
        return fail_take(error, &cause);
    installer_report(installer,
                     "Workspaces go without some packages for recordings and the python tool: %s\n  Next: %s",
                     cause->message, error_next_step(cause));
    return wait_check(installer->wait, error);
}

static bool prove(const Installer *installer, const Need *need, GError **error)
{
    g_autofree char *script = g_strconcat(SH_ENTER_EMPTY_FOLDER "\n", need->proof, NULL);
    g_auto(Outcome) outcome = {0};
    if (!trial_run(installer, "proof", script, NULL, &outcome, error))
        return fail_prefix(error, "trying %s in a workspace", need->name);
    if (outcome.status == 0)
        return true;
    g_autofree char *tail = outcome_tail(&outcome);
    return fail(error, ERROR_TOOL_MISSING,
                "%s does not work in a workspace: %s" NEXT_STEP
                "Reinstall the package %s, or check the --bind folder that it comes from.",
                need->name, tail, need->package);
}

static bool prove_browser(const Installer *installer, GError **error)
{
    json_auto_t *checked = trial_call_take(installer, "proof", "browser.check", NULL, error);
    if (!checked) {
        fail_prefix(error, "%s does not work in a workspace", json_get_text(installer->record, "browser", "Chromium"));
        return fail_next_step(error, "Name another build of Chromium with --browser PATH.");
    }
    g_autofree char *missing = json_format(json_object_get(checked, "missing_fonts"));
    if (json_array_size(json_object_get(checked, "missing_fonts")) > 0)
        installer_report(installer, "Screenshots will lack glyphs: Chromium finds no font for %s.", missing);
    return true;
}

bool packages_prove(Installer *installer, GError **error)
{
    if (!trial_start(installer, "proof", error))
        return false;
    g_autoptr(GString) proven = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++) {
        if (!needs[i].proof || json_array_has_text(installer->absent, needs[i].name))
            continue;
        if (!prove(installer, &needs[i], error))
            return false;
        g_string_append_printf(proven, "%s%s", proven->len ? ", " : "", needs[i].name);
    }
    if (!json_array_has_text(installer->absent, "Chromium")) {
        if (!prove_browser(installer, error))
            return false;
        g_string_append(proven, ", Chromium");
    }
    installer_report(installer, "Working in a workspace: %s", proven->str);
    return true;
}

char *packages_present(void)
{
    const char *names[G_N_ELEMENTS(needs) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
        names[i] = needs[i].package;
    g_auto(Outcome) listed = {0};
    machine_run(SH_LIST_INSTALLED_PACKAGES, names, "/", &listed, wait_seconds(30, NULL), NULL);
    return g_strstrip(g_strdelimit(g_strdup(listed.output ? listed.output : ""), "\n", ' '));
}
