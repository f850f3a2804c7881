#include "bot/repos/recipes/resolve.h"

#include <string.h>

#include "base/json.h"

const char *step_name(RecipeStep step)
{
    static const char *const names[STEP_COUNT] = {"setup", "start", "check", "dev"};
    return names[step];
}

char *origin_text(const Origin *origin)
{
    return origin->line ? g_strdup_printf("%s:%d", origin->file, origin->line) : g_strdup(origin->file);
}

static void part_clear(void *data)
{
    StepPart *part = data;
    g_free(part->name);
    g_free(part->folder);
    g_free(part->command);
    g_free(part->source);
    g_ptr_array_unref(part->commands);
    g_ptr_array_unref(part->fallbacks);
}

StepPart *step_part_ref(StepPart *part)
{
    return g_atomic_rc_box_acquire(part);
}

void step_part_unref(StepPart *part)
{
    g_atomic_rc_box_release_full(part, part_clear);
}

static GPtrArray *parts_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)step_part_unref);
}

static StepPart *part_new_take(char *name, PartOrigin origin, char *source)
{
    StepPart *part = g_atomic_rc_box_new(StepPart);
    *part = (StepPart){name, .origin = origin, .source = source,
                       .commands = g_ptr_array_new_with_free_func(recipe_command_free), .fallbacks = parts_new()};
    return part;
}

static void add_command_take(StepPart *part, RecipeCommand *command)
{
    g_ptr_array_add(part->commands, command);
    const char *here = part->folder ?: ".";
    GString *typed = g_string_new(part->command);
    g_string_append(typed, part->command ? " && " : "");
    if (!g_str_equal(here, command->folder))
        g_string_append_printf(typed, g_str_equal(here, ".") ? "cd %s && " : "cd - && cd %s && ", command->folder);
    g_free(part->command);
    part->command = g_strchomp(g_string_free(g_string_append(typed, command->text), FALSE));
    g_free(part->folder);
    part->folder = g_strdup(command->folder);
}

static RecipeCommand *command_new(const char *folder, const char *text, const char *script, const char *family)
{
    RecipeCommand *command = g_new(RecipeCommand, 1);
    *command = (RecipeCommand){.text = g_strdup(text),
                               .script = g_strdup(script ?: text),
                               .folder = g_strdup(folder),
                               .env = json_object(),
                               .family = g_strdup(family),
                               .origin.file = g_strdup("")};
    return command;
}

/* An admin's override, else the default branch's script. */
static StepPart *own_part(const json_t *overrides, const Recipe *declared, RecipeStep step)
{
    g_autofree char *file = g_strconcat(".thimble/", step_name(step), NULL);
    const char *override = json_get_text(overrides, step_name(step), NULL);
    if (!override && !g_strv_contains((const char *const *)declared->files, file))
        return NULL;
    StepPart *part = part_new_take(g_strdup(step_name(step)), override ? FROM_OVERRIDE : FROM_SCRIPT,
                                   g_strdup(override ? "an admin's override" : file));
    add_command_take(part, command_new(".", override ?: file, NULL, ""));
    return part;
}

static void add_choices(StepPart *part, const Project *project, const EcosystemChoice *choice, bool all)
{
    for (; choice->command; choice++) {
        if (!survey_holds(choice->when, (const char *const *)project->names))
            continue;
        RecipeCommand *command =
            command_new(project->folder, choice->command, choice->script, project->ecosystem->family);
        command->prepares = all;
        add_command_take(part, command);
        if (!all)
            return;
    }
}

/* NULL if the project's files imply no such step. */
static StepPart *guess(const Project *project, RecipeStep step)
{
    const Ecosystem *ecosystem = project->ecosystem;
    bool at_root = g_str_equal(project->folder, ".");
    g_autoptr(StepPart) part = part_new_take(
        at_root ? g_strdup(ecosystem->name) : g_strdup_printf("%s (%s)", project->folder, ecosystem->name), FROM_GUESS,
        at_root ? g_strdup(project->marker) : g_strjoin("/", project->folder, project->marker, NULL));
    part->ecosystem = ecosystem;
    if (step == STEP_CHECK)
        add_choices(part, project, ecosystem->prepare, true);
    guint prepared = part->commands->len;
    add_choices(part, project,
                step == STEP_SETUP   ? ecosystem->setup
                : step == STEP_CHECK ? ecosystem->check
                                     : ecosystem->dev,
                step == STEP_SETUP);
    return part->commands->len > prepared ? g_steal_pointer(&part) : NULL;
}

/* The deepest project of the command's family at or above its folder. */
static const Project *home_of(const Steps *steps, const RecipeCommand *command)
{
    const Project *home = NULL;
    for (guint i = 0; i < steps->projects->len; i++) {
        const Project *project = steps->projects->pdata[i];
        if (g_str_equal(project->ecosystem->family, command->family) &&
            folder_encloses(project->folder, command->folder))
            home = project;
    }
    return home;
}

static bool mentions(const char *text, const char *folder)
{
    g_autofree char *literal = g_regex_escape_string(folder, -1);
    g_autofree char *word = g_strconcat("(?<![\\w-])", literal, "(?![\\w.-])", NULL);
    return !g_str_equal(folder, ".") && strstr(text, folder) && g_regex_match_simple(word, text, 0, 0);
}

/* An install inside a workspace's package installs the whole workspace. Tests there cover only that package. */
static bool is_about(const Steps *steps, const RecipeCommand *command, const Project *project, RecipeStep step)
{
    if (!g_str_equal(project->ecosystem->family, command->family))
        return false;
    const Project *home = home_of(steps, command);
    if (home && (home == project || home == project->owner || (step == STEP_SETUP && home->owner == project)))
        return true;
    return folder_encloses(command->folder, project->folder) && mentions(command->text, project->folder);
}

static StepPart *declared_part(const RecipeCommand *command)
{
    StepPart *part = part_new_take(origin_text(&command->origin), FROM_DECLARATION, origin_text(&command->origin));
    add_command_take(part, recipe_command_copy(command));
    return part;
}

static void add_declared(GPtrArray *parts, const GPtrArray *commands)
{
    for (guint i = 0; i < commands->len; i++)
        g_ptr_array_add(parts, declared_part(commands->pdata[i]));
}

static bool has_room(Steps *steps, guint guessed)
{
    steps->truncated |= guessed >= MAX_GUESSED_PARTS;
    return guessed < MAX_GUESSED_PARTS;
}

/* The projects that no declared command installs come first, since a declared one may build on them. */
static void resolve_setup(Steps *steps, GPtrArray *parts)
{
    add_declared(parts, steps->declared->setup);
    for (guint i = 0, guessed = 0; i < steps->projects->len; i++) {
        const Project *project = steps->projects->pdata[i];
        g_autoptr(StepPart) implied = project->owner ? NULL : guess(project, STEP_SETUP);
        bool is_declared = false;
        for (guint at = guessed; implied && at < parts->len; at++) {
            StepPart *part = parts->pdata[at];
            if (!is_about(steps, part->commands->pdata[0], project, STEP_SETUP))
                continue;
            is_declared = true;
            g_ptr_array_add(part->fallbacks, step_part_ref(implied));
        }
        if (implied && !is_declared && has_room(steps, guessed))
            g_ptr_array_insert(parts, (gint)guessed++, g_steal_pointer(&implied));
    }
}

static bool has_tests(const Project *project)
{
    g_autoptr(StepPart) part = guess(project, STEP_CHECK);
    return part != NULL;
}

/* A command in no known language, such as a script, is taken to test the project where it runs, if there is only one.
 */
static bool is_alone_with(const Steps *steps, const RecipeCommand *command, const Project *project)
{
    if (*command->family || !g_str_equal(command->folder, project->folder))
        return false;
    for (guint i = 0; i < steps->projects->len; i++) {
        const Project *other = steps->projects->pdata[i];
        if (other != project && g_str_equal(other->folder, project->folder) && has_tests(other) &&
            other->ecosystem->setup[0].command)
            return false;
    }
    return true;
}

static const char *find_tester(const Steps *steps, const Project *project, const StepPart *implied)
{
    const GPtrArray *parts = steps->parts[STEP_CHECK];
    for (guint i = 0; i < parts->len; i++) {
        const StepPart *part = parts->pdata[i];
        for (guint at = 0; part->origin == FROM_DECLARATION && part->kind == CHECK_TEST && at < part->commands->len;
             at++) {
            const RecipeCommand *command = part->commands->pdata[at];
            if (!command->prepares &&
                (is_about(steps, command, project, STEP_CHECK) || is_alone_with(steps, command, project) ||
                 (implied && g_str_equal(implied->command, part->command))))
                return part->name;
        }
    }
    return NULL;
}

static bool holds_of(const Project *project, const char *condition)
{
    return condition && survey_holds(condition, (const char *const *)project->names);
}

/* Such tests need servers and data. If CI declares other tests and none of these could be taken, a guess would fail. */
static bool is_beyond_guessing(const Steps *steps, const Project *project)
{
    const GPtrArray *checks = steps->declared->checks;
    return checks->len > 0 && ((const RecipeCheck *)checks->pdata[0])->kind == CHECK_TEST &&
           holds_of(project, project->ecosystem->end_to_end_if);
}

/* Whether a workspace's own command would run tests that CI runs in another way, or that cannot be guessed. */
static bool leaves_tests_to_packages(const Steps *steps, const Project *root)
{
    if (!holds_of(root, root->ecosystem->gathers_if))
        return false;
    for (guint i = 0; i < steps->projects->len; i++) {
        const Project *package = steps->projects->pdata[i];
        if (package->owner == root && (find_tester(steps, package, NULL) || is_beyond_guessing(steps, package)))
            return true;
    }
    return false;
}

/* What has no tests of its own is tested by those of its packages. */
static void credit_gatherers(const Steps *steps)
{
    for (guint i = 0; i < steps->projects->len; i++) {
        const Project *package = steps->projects->pdata[i];
        Project *root = (Project *)package->owner;
        if (root && !root->tested_by && holds_of(root, root->ecosystem->gathers_if))
            root->tested_by = package->tested_by;
    }
}

static void resolve_check(Steps *steps, GPtrArray *parts)
{
    for (guint i = 0; i < steps->declared->checks->len; i++) {
        const RecipeCheck *check = steps->declared->checks->pdata[i];
        StepPart *part = part_new_take(g_strdup(check->name), FROM_DECLARATION, origin_text(&check->origin));
        part->kind = check->kind;
        for (guint at = 0; at < check->commands->len; at++)
            add_command_take(part, recipe_command_copy(check->commands->pdata[at]));
        g_ptr_array_add(parts, part);
    }
    for (guint i = 0, guessed = 0; i < steps->projects->len; i++) {
        Project *project = steps->projects->pdata[i];
        g_autoptr(StepPart) implied = guess(project, STEP_CHECK);
        /* A package is tested by itself only if its workspace has no command for all of them. */
        project->tested_by = find_tester(steps, project, implied) ?: project->owner ? project->owner->tested_by : NULL;
        if (project->tested_by || !implied || is_beyond_guessing(steps, project) ||
            leaves_tests_to_packages(steps, project) || !has_room(steps, guessed++))
            continue;
        project->tested_by = implied->name;
        g_ptr_array_add(parts, g_steal_pointer(&implied));
    }
    credit_gatherers(steps);
}

static void resolve_dev(Steps *steps, GPtrArray *parts)
{
    add_declared(parts, steps->declared->dev);
    for (guint i = 0; parts->len == 0 && i < steps->projects->len; i++) {
        StepPart *implied = guess(steps->projects->pdata[i], STEP_DEV);
        if (implied)
            g_ptr_array_add(parts, implied);
    }
}

static void resolve_start(Steps *steps, GPtrArray *parts)
{
    add_declared(parts, steps->declared->start);
}

static void add_new(GPtrArray *set, const char *const *names)
{
    for (; *names; names++)
        if (!g_ptr_array_find_with_equal_func(set, *names, g_str_equal, NULL))
            g_ptr_array_add(set, (char *)*names);
}

static GStrv to_strv(GPtrArray *set)
{
    g_ptr_array_add(set, NULL);
    return g_strdupv((char **)set->pdata);
}

static bool runs_language(const GPtrArray *parts, const char *family)
{
    for (guint i = 0; i < parts->len; i++) {
        const StepPart *part = parts->pdata[i];
        for (guint at = 0; !part->ecosystem && at < part->commands->len; at++)
            if (g_strcmp0(((const RecipeCommand *)part->commands->pdata[at])->family, family) == 0)
                return true;
    }
    return false;
}

/* CI may install in a folder where no project is looked for, such as tests/. Some clients come with their language. */
static bool declares_client(const Steps *steps, const Ecosystem *row)
{
    return recipe_find_tool(steps->declared, row->name) ||
           (!row->toolchains[1] && (runs_language(steps->parts[STEP_SETUP], row->family) ||
                                    runs_language(steps->parts[STEP_CHECK], row->family)));
}

static void gather_needs(Steps *steps)
{
    g_autoptr(GPtrArray) toolchains = g_ptr_array_new(), lanes = g_ptr_array_new(), venvs = g_ptr_array_new();
    for (guint i = 0; i < steps->projects->len; i++) {
        const Project *project = steps->projects->pdata[i];
        add_new(toolchains, project->ecosystem->toolchains);
        add_new(lanes, project->ecosystem->lanes);
        if (project->ecosystem->has_venv && !project->owner)
            g_ptr_array_add(venvs, project->folder);
    }
    for (const Ecosystem *row = ecosystems; row < ecosystems + ecosystem_count; row++)
        if (declares_client(steps, row))
            add_new(lanes, row->lanes);
    steps->toolchains = to_strv(toolchains);
    steps->lanes = to_strv(lanes);
    steps->venv_folders = to_strv(venvs);
}

static Recipe *what_applies(Recipe *declared, bool own_start, bool own_check)
{
    if (!own_start && !own_check)
        return recipe_ref(declared);
    json_auto_t *json = recipe_to_json(declared);
    if (own_start)
        json_object_update_new(json, json_pack("{s:[], s:{}, s:{}}", "services", "env", "dev_env"));
    if (own_check)
        json_object_set_new(json, "not_run", json_array());
    return recipe_from_json(json, NULL);
}

Steps *steps_resolve(const json_t *overrides, Recipe *declared, const char *const *files)
{
    static void (*const resolvers[STEP_COUNT])(Steps *, GPtrArray *) = {resolve_setup, resolve_start, resolve_check,
                                                                        resolve_dev};
    StepPart *own[STEP_COUNT];
    for (RecipeStep step = 0; step < STEP_COUNT; step++)
        own[step] = own_part(overrides, declared, step);
    Steps *steps = g_new(Steps, 1);
    *steps =
        (Steps){.projects = projects_find(files), .declared = what_applies(declared, own[STEP_START], own[STEP_CHECK])};
    for (RecipeStep step = 0; step < STEP_COUNT; step++) {
        steps->parts[step] = parts_new();
        steps->own[step] = own[step];
        if (own[step])
            g_ptr_array_add(steps->parts[step], own[step]);
        else
            resolvers[step](steps, steps->parts[step]);
    }
    for (guint i = 0; own[STEP_CHECK] && i < steps->projects->len; i++)
        ((Project *)steps->projects->pdata[i])->tested_by = own[STEP_CHECK]->name;
    gather_needs(steps);
    return steps;
}

void steps_free(Steps *steps)
{
    if (!steps)
        return;
    for (RecipeStep step = 0; step < STEP_COUNT; step++)
        g_ptr_array_unref(steps->parts[step]);
    g_ptr_array_unref(steps->projects);
    recipe_unref(steps->declared);
    g_strfreev(steps->toolchains);
    g_strfreev(steps->lanes);
    g_strfreev(steps->venv_folders);
    g_free(steps);
}

bool steps_lack(const Steps *steps, const Project *project, RecipeStep step)
{
    return !project->ecosystem->program && !project->owner && !steps->own[step] &&
           !(step == STEP_CHECK && project->tested_by);
}

bool step_part_is_rebuilt(const StepPart *part)
{
    return part->ecosystem && part->ecosystem->check_compiles;
}
