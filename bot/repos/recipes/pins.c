#include "bot/repos/recipes/pins.h"

#include <string.h>

#include "base/saved_text.h"
#include "base/versions.h"
#include "bot/repos/recipes/choices.h"
#include "bot/repos/recipes/projects.h"
#include "bot/repos/recipes/toolchains.h"
#include "bot/repos/state.h"
#include "bot/workspaces/guest_script.h"
#include "declared/pins.h"
#include "declared/wishes.h"
#include "workspace/protocol/guest_limits.h"

enum { MAX_PIN_FILE = 1 << 20, MAX_INNER_FILES = 24 };

typedef struct {
    Workspaces *workspaces;
    const Context *context;
    const char *directory;
    GStrv names;          /* of the files that can ask for a version */
    GPtrArray *files;     /* the paths of those to read, from the checkout's root */
    GPtrArray *found;     /* of Wish */
    GPtrArray *new_files; /* borrowed; those that a request finds missing are taken out */
} PinSearch;

static void search_clear(PinSearch *search)
{
    g_strfreev(search->names);
    g_ptr_array_unref(search->files);
    g_ptr_array_unref(search->found);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PinSearch, search_clear)

/* A folder or a huge file by that name pins nothing, like a missing one. A read that fails says nothing about pins. */
static bool read_file(PinSearch *search, const char *file, const char *path, GError **error)
{
    const Context *context = search->context;
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) content =
        guest_read_file(search->workspaces, context->workspace, path, MAX_PIN_FILE, context->wait, &cause);
    g_autofree char *flaw = NULL;
    g_autofree char *text = content ? saved_text_shown(content, &flaw, NULL) : NULL;
    if (text)
        pins_in_file(file, text, search->found);
    return content || error_is(cause, ERROR_NOT_FOUND) || error_is(cause, ERROR_INVALID) ||
           error_is(cause, ERROR_TOO_LARGE) || fail_take(error, &cause);
}

/* This is on the way to every command, so one request finds the few that exist. */
static bool read_files(PinSearch *search, GError **error)
{
    json_auto_t *paths = json_array();
    for (guint i = 0; i < search->files->len; i++)
        json_array_append_new(paths, json_sprintf("%s/%s", search->directory, (char *)search->files->pdata[i]));
    for (guint i = 0; i < search->new_files->len; i++)
        json_array_append_new(paths, json_sprintf("%s/%s", search->directory, (char *)search->new_files->pdata[i]));
    const Context *context = search->context;
    json_auto_t *missing = guest_missing(search->workspaces, context->workspace, paths, context->wait, error);
    for (guint i = 0; missing && i < search->files->len; i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        if (!json_array_has_text(missing, path) && !read_file(search, search->files->pdata[i], path, error))
            return false;
    }
    for (guint i = search->new_files->len; i-- > 0;)
        if (json_array_has_text(missing, json_string_value(json_array_get(paths, search->files->len + i))))
            g_ptr_array_remove_index(search->new_files, i);
    return missing != NULL;
}

static void add_new_files(PinSearch *search, const Recipe *recipe, const char *const *names)
{
    for (; *names; names++)
        if (!g_strv_contains((const char *const *)recipe->files, *names) &&
            !g_ptr_array_find_with_equal_func(search->new_files, *names, g_str_equal, NULL))
            g_ptr_array_add(search->new_files, (char *)*names);
}

static bool is_pin_file(const PinSearch *search, const char *file)
{
    g_autofree char *name = g_path_get_basename(file);
    return g_strv_contains((const char *const *)search->names, name);
}

static void add_file(PinSearch *search, const char *file)
{
    if (!g_ptr_array_find_with_equal_func(search->files, file, g_str_equal, NULL))
        g_ptr_array_add(search->files, g_strdup(file));
}

/* Those of a monorepo's projects: by kind, and of each kind the shallowest first. */
static bool read_inner_files(PinSearch *search, GError **error)
{
    const Context *context = search->context;
    const Command list = {.script = "list_pin_files.sh",
                          .args = (const char *const *)search->names,
                          .directory = search->directory,
                          .output_limit = GUEST_MAX_OUTPUT_LIMIT};
    g_auto(CommandResult) result = {0};
    if (!guest_run_script(search->workspaces, context->workspace, recipe_scripts, &list, &result, context->wait, error))
        return false;
    g_auto(GStrv) paths = g_strsplit(result.output, "\n", -1);
    g_ptr_array_set_size(search->files, 0);
    for (char **path = paths; *path && search->files->len < MAX_INNER_FILES; path++) {
        g_autofree char *folder = g_path_get_dirname(*path);
        if (**path && project_may_be_in(folder))
            add_file(search, *path);
    }
    return read_files(search, error);
}

/* The first for the tool, in that file unless it is NULL. */
static const RecipeTool *find(const PinSearch *search, const char *tool, const char *file)
{
    for (guint i = 0; i < search->found->len; i++) {
        const RecipeTool *wish = search->found->pdata[i];
        if (g_str_equal(wish->tool, tool) && (!file || g_str_equal(wish->origin.file, file)))
            return wish;
    }
    return NULL;
}

static void add(GPtrArray *choices, const RecipeTool *wish)
{
    choices_add(choices, wish->tool, wish->range, wish->origin.file);
}

/* Returns false if the file that it came from no longer asks for a version. */
static bool add_declared(const PinSearch *search, const RecipeTool *declared, GPtrArray *choices)
{
    Choice *pinned = choices_find(choices, declared->tool);
    const RecipeTool *now = find(search, declared->tool, declared->origin.file);
    g_autofree char *plain = version_series(declared->range, 1);
    if (!now && is_pin_file(search, declared->origin.file) && !version_range_is_any(declared->range)) {
        choices_add(choices, declared->tool, "*", "");
        return false;
    }
    /* A range may have come from several files, but a plain version is just what the pin file said before. */
    if (pinned && !version_range_is_any(pinned->range) && !plain)
        choice_narrow(pinned, declared->range);
    add(choices, now && !version_ranges_overlap(now->range, declared->range) ? now : declared);
    return true;
}

/* Version files at the root outrank the recipe, and the others narrow it. */
static void add_found(const PinSearch *search, bool strongest, GPtrArray *choices)
{
    for (guint i = 0; i < search->found->len; i++) {
        const Wish *wish = search->found->pdata[i];
        bool is_root_pin =
            wish->rank == RANK_PIN && g_strv_contains((const char *const *)search->names, wish->tool.origin.file);
        if (wish->rank == RANK_HINT || is_root_pin != strongest)
            continue;
        add(choices, &wish->tool);
        Choice *choice = choices_find(choices, wish->tool.tool);
        if (choice && !strongest)
            choice_narrow(choice, wish->tool.range);
    }
}

bool pins_add_choices(Repos *repos, Context *context, const Checkout *checkout, const Recipe *recipe,
                      GPtrArray *choices, GPtrArray *new_files, GError **error)
{
    g_auto(PinSearch) search = {
        repos->workspaces, context,  checkout->directory, pins_file_names(), g_ptr_array_new_with_free_func(g_free),
        wishes_new(),      new_files};
    guint declared_count = recipe ? recipe->tools->len : 0;
    for (char **name = search.names; *name; name++)
        g_ptr_array_add(search.files, g_strdup(*name));
    for (guint i = 0; i < declared_count; i++)
        if (is_pin_file(&search, ((const RecipeTool *)recipe->tools->pdata[i])->origin.file))
            add_file(&search, ((const RecipeTool *)recipe->tools->pdata[i])->origin.file);
    for (const Ecosystem *row = ecosystems; recipe && row < ecosystems + ecosystem_count; row++)
        if (row->toolchains[0]) {
            add_new_files(&search, recipe, row->markers);
            add_new_files(&search, recipe, row->locks);
        }
    g_ptr_array_add(new_files, INNER_PROJECTS_MARK);
    if (!read_files(&search, error))
        return false;

    add_found(&search, true, choices);
    g_autoptr(GPtrArray) unpinned = g_ptr_array_new();
    for (guint i = 0; i < declared_count; i++) {
        const RecipeTool *declared = recipe->tools->pdata[i];
        if (!add_declared(&search, declared, choices) && !find(&search, declared->tool, NULL))
            g_ptr_array_add(unpinned, declared->tool);
    }
    add_found(&search, false, choices);
    if (unpinned->len > 0 && !read_inner_files(&search, error))
        return false;
    for (guint i = 0; i < unpinned->len; i++) {
        const RecipeTool *inner = find(&search, unpinned->pdata[i], NULL);
        if (inner)
            add(choices, inner);
    }
    return true;
}
