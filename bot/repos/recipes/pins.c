#include "bot/repos/recipes/pins.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "base/versions.h"
#include "bot/repos/recipes/projects.h"
#include "bot/repos/state.h"
#include "bot/workspaces/guest_script.h"
#include "bot/workspaces/workspaces.h"
#include "workspace/protocol/guest_limits.h"
#include "workspace/protocol/layout.h"

#define READY_VENV WORKSPACE_HOME "/.venv"

enum { MAX_PIN_FILE = 1 << 20, MAX_RANGE = 200, MAX_INNER_FILES = 24 };

typedef struct {
    const char *tool, *title;
    int series_parts; /* how many numbers two versions must share for one to stand in for the other */
    const char *files[4];
    bool has_venv;
} Pinnable;

static const Pinnable pinnables[] = {
    {.tool = "node", .title = "Node", .series_parts = 1, .files = {".nvmrc", ".node-version", "package.json"}},
    {.tool = "python", .title = "Python", .series_parts = 2, .files = {".python-version"}, .has_venv = true},
};

static const struct {
    const char *alias, *range;
} aliases[] = {
    {"node", "*"},      {"stable", "*"},       {"latest", "*"},       {"system", "*"},
    {"lts/*", "*"},     {"lts/fermium", "14"}, {"lts/gallium", "16"}, {"lts/hydrogen", "18"},
    {"lts/iron", "20"}, {"lts/jod", "22"},     {"lts/krypton", "24"},
};

/* One look at a checkout's pins. After an error it reads nothing more. */
typedef struct {
    Workspaces *workspaces;
    Context *context;
    Checkout *checkout;
    bool explain;
    GStrv inner_files; /* of all tools; NULL until they are needed */
    GError *error;
} PinSearch;

static char *range_in_version_file(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        (*line)[strcspn(*line, "#")] = '\0';
        for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
            if (g_ascii_strcasecmp(g_strstrip(*line), aliases[i].alias) == 0)
                return g_strdup(aliases[i].range);
        if (**line)
            return text_one_line(*line, MAX_RANGE);
    }
    return NULL;
}

static char *range_in_engines(const char *text, const char *tool)
{
    json_auto_t *package = json_parse(text, strlen(text), NULL);
    const char *range = json_get_text(json_object_get(package, "engines"), tool, NULL);
    return range ? text_one_line(range, MAX_RANGE) : NULL;
}

/* A folder or a huge file by that name pins nothing, like a missing one. A read that fails says nothing about pins. */
static char *read_pin(PinSearch *search, const Pinnable *pinnable, const char *file)
{
    if (search->error)
        return NULL;
    const Context *context = search->context;
    g_autofree char *path = g_build_filename(search->checkout->directory, file, NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) content =
        guest_read_file(search->workspaces, context->workspace, path, MAX_PIN_FILE, context->wait, &cause);
    if (!content) {
        if (!error_is(cause, ERROR_NOT_FOUND) && !error_is(cause, ERROR_INVALID) && !error_is(cause, ERROR_TOO_LARGE))
            fail_take(&search->error, &cause);
        return NULL;
    }
    g_autofree char *text = text_from_bytes(g_bytes_get_data(content, NULL), g_bytes_get_size(content));
    return g_str_has_suffix(file, ".json") ? range_in_engines(text, pinnable->tool) : range_in_version_file(text);
}

static GStrv list_every_inner_file(PinSearch *search)
{
    const Context *context = search->context;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t i = 0; i < G_N_ELEMENTS(pinnables); i++)
        g_strv_builder_addv(builder, (const char **)pinnables[i].files);
    g_auto(GStrv) names = g_strv_builder_end(builder);
    const Command list = {.script = "list_pin_files.sh",
                          .args = (const char *const *)names,
                          .directory = search->checkout->directory,
                          .output_limit = GUEST_MAX_OUTPUT_LIMIT};
    g_auto(CommandResult) result = {0};
    bool listed = !search->error && guest_run_script(search->workspaces, context->workspace, recipe_scripts, &list,
                                                     &result, context->wait, &search->error);
    return g_strsplit(listed ? result.output : "", "\n", -1);
}

/* The pin files of a monorepo's projects: by kind, and of each kind the shallowest first.  */
static GStrv list_inner_files(PinSearch *search, const Pinnable *pinnable)
{
    if (!search->inner_files)
        search->inner_files = list_every_inner_file(search);
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();
    unsigned count = 0;
    for (char **path = search->inner_files; *path && count < MAX_INNER_FILES; path++) {
        g_autofree char *folder = g_path_get_dirname(*path);
        g_autofree char *name = g_path_get_basename(*path);
        if (g_strv_contains(pinnable->files, name) && project_may_be_in(folder)) {
            g_strv_builder_add(files, *path);
            count++;
        }
    }
    return g_strv_builder_end(files);
}

static char *first_pin(PinSearch *search, const Pinnable *pinnable, const char *const *files, const char **file)
{
    char *range = NULL;
    for (; *files && !range; files++)
        range = read_pin(search, pinnable, *file = *files);
    return range;
}

static const char *version_of(const json_t *toolchain)
{
    return json_get_text(toolchain, "version", "");
}

/* The first is the one on PATH, which wins if it will do; otherwise the newest that does. */
static json_t *best_match(const json_t *toolchains, const char *range)
{
    json_t *best = NULL;
    size_t index;
    json_t *toolchain;
    json_array_foreach (toolchains, index, toolchain) {
        if (!range || !version_satisfies(version_of(toolchain), range))
            continue;
        if (index == 0)
            return toolchain;
        if (!best || version_compare(version_of(toolchain), version_of(best)) > 0)
            best = toolchain;
    }
    return best;
}

static void explain_missing(Context *context, const Pinnable *pinnable, const char *file, const char *range,
                            const json_t *toolchains, const json_t *used)
{
    g_autoptr(GString) installed = g_string_new(NULL);
    size_t index;
    json_t *toolchain;
    json_array_foreach (toolchains, index, toolchain)
        g_string_append_printf(installed, "%s%s", index ? ", " : "", version_of(toolchain));
    context_notice(
        context,
        "%s: %s asks for %s `%s`, but this machine has %s%s%s. The operator can put that version in a folder "
        "and add it with `thimble sandbox install --bind DIR`.",
        error_code_name(ERROR_TOOL_MISSING), file, pinnable->title, range, used ? installed->str : "none",
        used ? "; using " : "", version_of(used));
}

/* One version serves the whole repository, so that what set-up builds also loads in a command typed by hand. */
static void explain_others(PinSearch *search, const Pinnable *pinnable, GStrv inner, const char *file,
                           const json_t *used)
{
    for (; used && *inner; inner++) {
        g_autofree char *range = g_str_equal(*inner, file) ? NULL : read_pin(search, pinnable, *inner);
        if (!range || version_satisfies(version_of(used), range))
            continue;
        context_notice(
            search->context,
            "%s asks for %s `%s`, but one version serves the whole repository: %s, going by %s. A recipe step "
            "can put another on PATH for that project.",
            *inner, pinnable->title, range, version_of(used), file);
        return;
    }
}

static void put_first_on_path(json_t *env, const char *folder)
{
    g_autofree char *path = g_strjoin(":", folder, json_get_text(env, GUEST_PATH_FIRST, NULL), NULL);
    json_object_set_new(env, GUEST_PATH_FIRST, json_text(path));
}

static bool use_venv(PinSearch *search, const json_t *toolchain, GError **error)
{
    Context *context = search->context;
    Checkout *checkout = search->checkout;
    g_autofree char *venv = g_strdup_printf(READY_VENV "-%s", version_of(toolchain));
    g_autofree char *stamp = g_build_filename(venv, ".complete", NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) complete =
        guest_read_file(search->workspaces, context->workspace, stamp, MAX_PIN_FILE, context->wait, &cause);
    /* Making it again would empty it. */
    if (!complete && !error_is(cause, ERROR_NOT_FOUND))
        return fail_take(error, &cause);
    const Command make = {.script = "make_venv.sh",
                          .args = (const char *const[]){json_get_text(toolchain, "bin", ""), venv, stamp, NULL},
                          .output_limit = 1000};
    g_auto(CommandResult) result = {0};
    if (!complete &&
        !guest_run_script(search->workspaces, context->workspace, recipe_scripts, &make, &result, context->wait, error))
        return false;
    if (result.status != 0) {
        g_autofree char *block = text_code_block(result.output);
        context_notice(context, "Python %s could not make a virtual environment:\n%s", version_of(toolchain), block);
        return true;
    }
    g_autofree char *bin = g_build_filename(venv, "bin", NULL);
    put_first_on_path(checkout->env, bin);
    json_object_set_new(checkout->env, "VIRTUAL_ENV", json_text(venv));
    return true;
}

static bool apply_pin(PinSearch *search, const Pinnable *pinnable, const json_t *toolchains, GError **error)
{
    Checkout *checkout = search->checkout;
    bool explain = search->explain;
    const char *file = NULL;
    g_autofree char *range = first_pin(search, pinnable, pinnable->files, &file);
    g_auto(GStrv) inner = !range || explain ? list_inner_files(search, pinnable) : NULL;
    if (!range)
        range = first_pin(search, pinnable, (const char *const *)inner, &file);
    if (!range)
        return !search->error || fail_take(error, &search->error);
    json_t *on_path = json_array_get(toolchains, 0);
    json_t *chosen = best_match(toolchains, range);
    if (!chosen) {
        g_autofree char *series = version_series(range, pinnable->series_parts);
        chosen = best_match(toolchains, series);
        if (explain)
            explain_missing(search->context, pinnable, file, range, toolchains, chosen ? chosen : on_path);
    }
    if (explain)
        explain_others(search, pinnable, inner, file, chosen ? chosen : on_path);
    if (search->error)
        return fail_take(error, &search->error);
    if (!chosen || chosen == on_path)
        return true;
    json_object_update(checkout->env, json_object_get(chosen, "env"));
    if (pinnable->has_venv)
        return use_venv(search, chosen, error);
    put_first_on_path(checkout->env, json_get_text(chosen, "bin", ""));
    /* That folder may be /usr/bin, whose python3 and pip must not hide the virtual environment's. */
    put_first_on_path(checkout->env, READY_VENV "/bin");
    return true;
}

static json_t *toolchains_of(const json_t *installation, const char *tool)
{
    json_t *found = json_array();
    size_t index;
    json_t *toolchain;
    json_array_foreach (json_object_get(installation, "toolchains"), index, toolchain)
        if (g_str_equal(json_get_text(toolchain, "tool", ""), tool))
            json_array_append(found, toolchain);
    return found;
}

bool pins_apply(Repos *repos, Context *context, Checkout *checkout, bool explain, GError **error)
{
    json_auto_t *installation = workspace_installation(repos->workspaces, context->workspace);
    PinSearch search = {repos->workspaces, context, checkout, .explain = explain};
    bool applied = true;
    for (size_t i = 0; applied && i < G_N_ELEMENTS(pinnables); i++) {
        json_auto_t *toolchains = toolchains_of(installation, pinnables[i].tool);
        /* Pins are read afresh for each call, so that an edit or a switch of branch counts at once. */
        bool has_choice = json_array_size(toolchains) > 1;
        applied = !(has_choice || explain) || apply_pin(&search, &pinnables[i], toolchains, error);
    }
    g_strfreev(search.inner_files);
    return applied;
}
