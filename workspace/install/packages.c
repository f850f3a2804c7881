/* What every workspace has, and the distribution's packages that provide it. */
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/json.h"
#include "workspace/install/commands.h"

#define SYSTEM_PYTHON_HAS(module) \
    "PATH=/usr/local/bin:/usr/bin python3 -c 'import importlib.util as u; exit(not u.find_spec(\"" module "\"))'"
#define HAS_FONT(character) "fc-list :charset=" character " family | grep -q ."

#define APT_INSTALL \
    "exec 2>&1; export DEBIAN_FRONTEND=noninteractive; apt-get update -qq; " \
    "apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=600 \"$@\""

#define SUDO_PROMPT "--prompt=Workspaces need packages that are missing. Password for %p: "

enum { APT_TIMEOUT_S = 1800 };

typedef struct {
    const char *name, *package;
    const char *test;  /* in a workspace: whether it is there */
    const char *proof; /* in a finished one: whether it works; optional */
    bool essential;    /* an image may go without the others */
} Need;

static const Need needs[] = {
    {"git", "git", "type git", "git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m a",
     true},
    {"tar", "tar", "type tar", NULL, true},
    {"jq", "jq", "type jq", "[ \"$(echo '{\"a\": 6}' | jq '.a * 7')\" = 42 ]", true},
    {"git-lfs", "git-lfs", "type git-lfs", NULL, false},
    {"curl", "curl", "type curl", "echo 42 > file && curl -sS \"file://$PWD/file\" | grep -qx 42", false},
    {"ripgrep", "ripgrep", "type rg", "echo 42 > file && rg -q 42 file", false},
    {"service names", "netbase", "getent services https", NULL, false},
    {"Node", "nodejs", "type node", "[ \"$(node -p '6 * 7')\" = 42 ]", false},
    {"npm", "npm", "type npm", NULL, false},
    {"Python", "python3", SYSTEM_PYTHON_HAS("venv"),
     "python -c 'import ssl, sys; assert sys.prefix != sys.base_prefix'", false},
    {"venv", "python3-venv", SYSTEM_PYTHON_HAS("ensurepip"), NULL, false},
    {"pip", "python3-pip", SYSTEM_PYTHON_HAS("pip"), NULL, false},
    {"pytest", "python3-pytest", SYSTEM_PYTHON_HAS("pytest"),
     "echo 'def test_product(): assert 6 * 7 == 42' > test_product.py && pytest -q", false},
    {"Chromium", "chromium", "[ -x \"$THIMBLE_BROWSER\" ]", NULL, false},
    {"fontconfig", "fontconfig", "type fc-list", NULL, false},
    {"Latin fonts", "fonts-liberation", "fc-list 'Liberation Sans' family | grep -q .", NULL, false},
    {"Noto fonts", "fonts-noto-core", "fc-list 'Noto Sans' family | grep -q .", NULL, false},
    {"CJK fonts", "fonts-noto-cjk", HAS_FONT("6ce8,d55c"), NULL, false},
    {"emoji fonts", "fonts-noto-color-emoji", HAS_FONT("2705:color=true"), NULL, false},
};

/* Gives the needs whose test fails. */
static GPtrArray *find_missing(const Installer *installer, GError **error)
{
    json_auto_t *tests = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
        json_array_append_new(tests, json_string(needs[i].test));
    g_auto(Outcome) answers = {0};
    if (!trial_start(installer, "survey", error) ||
        !trial_run(installer, "survey", "for test; do (eval \"$test\") &>/dev/null && printf y || printf n; done",
                   tests, &answers, error))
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
    g_autofree char *quoted = g_shell_quote(APT_INSTALL);
    g_autofree char *through_sudo = g_strdup_printf("sudo --non-interactive sh -c %s sh \"$@\" 2>&1", quoted);
    g_auto(Outcome) outcome = {0};
    if (!machine_run(geteuid() == 0 ? APT_INSTALL : through_sudo, (const char *const *)names, "/", &outcome,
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
    if (installer->request->image)
        return accept_image(installer, missing, packages, error);
    if (g_strv_contains((const char *const *)names, "chromium") && !browser_has_package(error))
        return false;
    *changed = true;
    return install_packages(installer, names, packages, error);
}

static bool prove(const Installer *installer, const Need *need, GError **error)
{
    g_autofree char *script = g_strconcat("cd \"$(mktemp -d)\" && ", need->proof, NULL);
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
    machine_run("dpkg-query --show --showformat '${db:Status-Status} ${Package}\\n' \"$@\" | sed -n 's/^installed //p'",
                names, "/", &listed, wait_seconds(30, NULL), NULL);
    return g_strstrip(g_strdelimit(g_strdup(listed.output ? listed.output : ""), "\n", ' '));
}
