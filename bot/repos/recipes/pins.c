#include "bot/repos/recipes/pins.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "base/versions.h"

#include "bot/repos/recipes/choices.h"
#include "bot/repos/recipes/projects.h"
#include "bot/repos/state.h"
#include "bot/workspaces/guest_script.h"
#include "bot/workspaces/workspaces.h"
#include "workspace/protocol/guest_limits.h"
#include "workspace/protocol/layout.h"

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
    const Checkout *checkout;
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

/* One version serves the whole repository, so that what set-up builds also loads in a command typed by hand. */
static void explain_others(PinSearch *search, const Pinnable *pinnable, const char *file, const char *used)
{
    g_auto(GStrv) inner = list_inner_files(search, pinnable);
    for (char **other = inner; *other; other++) {
        g_autofree char *range = read_pin(search, pinnable, *other);
        g_autofree char *both = range ? version_range_intersect(range, used) : NULL;
        if (range && !both)
            context_notice(search->context,
                           "%s asks for %s `%s`, but one version serves the whole repository: `%s`, going by %s.",
                           *other, pinnable->title, range, used, file);
    }
}

bool pins_add_choices(Repos *repos, Context *context, const Checkout *checkout, const ToolchainNeeds *needs,
                      GPtrArray *choices, GError **error)
{
    const Recipe *recipe = needs->recipe;
    PinSearch search = {repos->workspaces, context, checkout, .error = NULL};
    for (const Pinnable *pinnable = pinnables; pinnable < pinnables + G_N_ELEMENTS(pinnables); pinnable++) {
        const char *file = NULL;
        g_autofree char *range = first_pin(&search, pinnable, pinnable->files, &file);
        g_auto(GStrv) inner = range ? NULL : list_inner_files(&search, pinnable);
        if (range || (range = first_pin(&search, pinnable, (const char *const *)inner, &file)))
            choices_add(choices, pinnable->tool, range, file);
        if (range && needs->announce)
            explain_others(&search, pinnable, file, range);
    }
    for (guint i = 0; recipe && i < recipe->tools->len; i++) {
        const RecipeTool *tool = recipe->tools->pdata[i];
        choices_add(choices, tool->tool, tool->range, tool->origin.file);
    }
    g_strfreev(search.inner_files);
    return !search.error || fail_take(error, &search.error);
}
