#include "bot/repos/recipes/pins.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/repos/recipes/projects.h"
#include "bot/repos/recipes/versions.h"
#include "bot/repos/state.h"
#include "bot/workspaces/guest.h"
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

/* Like the ready one, it has pytest, unless no package can be downloaded. */
static const char MAKE_VENV[] = "\"$1/python3\" -m venv --clear \"$2\" || exit\n"
                                "\"$2/bin/pip\" install --quiet --retries 0 pytest\n"
                                "touch \"$3\"";

/* One run of git, since it is on the way to every thread's first command; the shell puts the paths in order. */
static const char LIST_INNER_FILES[] =
    "for name; do specs+=(':(glob)'{'*','*/*','*/*/*'}\"/$name\"); done\n"
    "mapfile -t paths < <(git -c core.quotePath=false ls-files -- \"${specs[@]}\" 2>/dev/null)\n"
    "for name; do for slashes in / // ///; do for path in \"${paths[@]}\"; do\n"
    "    [[ $path != */\"$name\" || ${path//[!\\/]} != \"$slashes\" ]] || printf '%s\\n' \"$path\"\n"
    "done; done; done";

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

/* A file that cannot be read pins nothing. If the workspace is at fault, the next request says so. */
static char *read_pin(Repos *repos, Context *context, const Checkout *checkout, const Pinnable *pinnable,
                      const char *file)
{
    g_autofree char *path = g_build_filename(checkout->directory, file, NULL);
    g_autoptr(GBytes) content =
        guest_read_file(repos->workspaces, context->workspace, path, MAX_PIN_FILE, context->wait, NULL);
    if (!content)
        return NULL;
    g_autofree char *text = text_from_bytes(g_bytes_get_data(content, NULL), g_bytes_get_size(content));
    return g_str_has_suffix(file, ".json") ? range_in_engines(text, pinnable->tool) : range_in_version_file(text);
}

static GStrv list_every_inner_file(Repos *repos, Context *context, const Checkout *checkout)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t i = 0; i < G_N_ELEMENTS(pinnables); i++)
        g_strv_builder_addv(builder, (const char **)pinnables[i].files);
    g_auto(GStrv) names = g_strv_builder_end(builder);
    const Command list = {.script = LIST_INNER_FILES,
                          .args = (const char *const *)names,
                          .directory = checkout->directory,
                          .output_limit = GUEST_MAX_OUTPUT_LIMIT};
    g_auto(CommandResult) result = {0};
    guest_run(repos->workspaces, context->workspace, &list, &result, context->wait, NULL);
    return g_strsplit(result.output ?: "", "\n", -1);
}

/* The pin files of a monorepo's projects: by kind, and of each kind the shallowest first. All tools share `listed`. */
static GStrv list_inner_files(Repos *repos, Context *context, const Checkout *checkout, const Pinnable *pinnable,
                              GStrv *listed)
{
    if (!*listed)
        *listed = list_every_inner_file(repos, context, checkout);
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();
    unsigned count = 0;
    for (char **path = *listed; *path && count < MAX_INNER_FILES; path++) {
        g_autofree char *folder = g_path_get_dirname(*path);
        g_autofree char *name = g_path_get_basename(*path);
        if (g_strv_contains(pinnable->files, name) && project_may_be_in(folder)) {
            g_strv_builder_add(files, *path);
            count++;
        }
    }
    return g_strv_builder_end(files);
}

static char *first_pin(Repos *repos, Context *context, const Checkout *checkout, const Pinnable *pinnable,
                       const char *const *files, const char **file)
{
    char *range = NULL;
    for (; *files && !range; files++)
        range = read_pin(repos, context, checkout, pinnable, *file = *files);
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
static void explain_others(Repos *repos, Context *context, const Checkout *checkout, const Pinnable *pinnable,
                           GStrv inner, const char *file, const json_t *used)
{
    for (; used && *inner; inner++) {
        g_autofree char *range =
            g_str_equal(*inner, file) ? NULL : read_pin(repos, context, checkout, pinnable, *inner);
        if (!range || version_satisfies(version_of(used), range))
            continue;
        context_notice(
            context,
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

static bool use_venv(Repos *repos, Context *context, Checkout *checkout, const json_t *toolchain, GError **error)
{
    g_autofree char *venv = g_strdup_printf(READY_VENV "-%s", version_of(toolchain));
    g_autofree char *stamp = g_build_filename(venv, ".complete", NULL);
    g_autoptr(GBytes) complete = guest_read_file(repos->workspaces, context->workspace, stamp, 0, context->wait, NULL);
    const Command make = {.script = MAKE_VENV,
                          .args = (const char *const[]){json_get_text(toolchain, "bin", ""), venv, stamp, NULL},
                          .output_limit = 1000};
    g_auto(CommandResult) result = {0};
    if (!complete && !guest_run(repos->workspaces, context->workspace, &make, &result, context->wait, error))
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

static bool apply_pin(Repos *repos, Context *context, Checkout *checkout, const Pinnable *pinnable,
                      const json_t *toolchains, bool explain, GStrv *listed, GError **error)
{
    const char *file = NULL;
    g_autofree char *range = first_pin(repos, context, checkout, pinnable, pinnable->files, &file);
    g_auto(GStrv) inner = !range || explain ? list_inner_files(repos, context, checkout, pinnable, listed) : NULL;
    if (!range)
        range = first_pin(repos, context, checkout, pinnable, (const char *const *)inner, &file);
    if (!range)
        return true;
    json_t *on_path = json_array_get(toolchains, 0);
    json_t *chosen = best_match(toolchains, range);
    if (!chosen) {
        g_autofree char *series = version_series(range, pinnable->series_parts);
        chosen = best_match(toolchains, series);
        if (explain)
            explain_missing(context, pinnable, file, range, toolchains, chosen ? chosen : on_path);
    }
    if (explain)
        explain_others(repos, context, checkout, pinnable, inner, file, chosen ? chosen : on_path);
    if (!chosen || chosen == on_path)
        return true;
    json_object_update(checkout->env, json_object_get(chosen, "env"));
    if (pinnable->has_venv)
        return use_venv(repos, context, checkout, chosen, error);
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
    g_auto(GStrv) listed = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(pinnables); i++) {
        json_auto_t *toolchains = toolchains_of(installation, pinnables[i].tool);
        /* Pins are read afresh for each call, so that an edit or a switch of branch counts at once. */
        bool has_choice = json_array_size(toolchains) > 1;
        if ((has_choice || explain) &&
            !apply_pin(repos, context, checkout, &pinnables[i], toolchains, explain, &listed, error))
            return false;
    }
    return true;
}
