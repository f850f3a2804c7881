#include "bot/repos/recipes/describe.h"

#include "base/dialect.h"
#include "base/mask.h"
#include "bot/repos/recipes/report.h"
#include "bot/repos/recipes/setup.h"
#include "bot/repos/recipes/toolchains.h"
#include "bot/repos/state.h"
#include "bot/workspaces/guest_script.h"

enum { MAX_LINE = 300, MAX_PARTS_SHOWN = 8 };

static void add_line(GString *out, const char *label, const char *text)
{
    g_autofree char *line = text_one_line(text, MAX_LINE);
    if (*line)
        g_string_append_printf(out, "%s: %s\n", label, line);
}

static void add_parts(GString *out, const json_t *env, const char *label, const GPtrArray *parts)
{
    for (guint i = 0; i < MIN(parts->len, MAX_PARTS_SHOWN); i++) {
        const StepPart *part = parts->pdata[i];
        g_autofree char *masked = mask_text(env, part->command);
        g_autofree char *command = text_one_line(masked, MAX_LINE);
        g_string_append_printf(out, "%s: `%s` (%s%s)\n", label, command,
                               part->origin == FROM_GUESS ? "a guess from " : "", part->source);
    }
    if (parts->len > MAX_PARTS_SHOWN)
        g_string_append_printf(out, "%s: and %u more\n", label, parts->len - MAX_PARTS_SHOWN);
}

static void add_steps(GString *out, const json_t *env, const Steps *steps, const SetupRecord *record)
{
    add_parts(out, env, record->failed ? "Part of a set-up that failed" : "Set-up that ran", steps->parts[STEP_SETUP]);
    for (size_t i = 0; i < json_array_size(record->left_out); i++)
        add_line(out, "Failed, so the lock files were used",
                 json_string_value(json_array_get(record->left_out, i)) ?: "");
    report_unknown_projects(out, steps, STEP_SETUP);
    add_parts(out, env, "Started", steps->parts[STEP_START]);
    add_parts(out, env, "`test` runs", steps->parts[STEP_CHECK]);
    if (steps->parts[STEP_CHECK]->len == 0)
        g_string_append(out, "No check was found.\n");
    report_not_run(out, steps->declared);
    add_parts(out, env, "`dev_server` runs", steps->parts[STEP_DEV]);
}

static void add_toolchains(GString *out, const Checkout *checkout)
{
    g_autoptr(GString) tools = g_string_new(NULL);
    for (guint i = 0; i < checkout->toolchains->chosen->len; i++) {
        const ChosenToolchain *chosen = checkout->toolchains->chosen->pdata[i];
        g_string_append_printf(tools, "%s%s %s", i ? ", " : "", chosen->tool,
                               *chosen->version || chosen->problem ? chosen->version : chosen->range);
        if (chosen->problem)
            g_string_append_printf(tools, " (%s could not be had)", chosen->range);
    }
    add_line(out, "Toolchains", tools->str);
    const GPtrArray *services = checkout->steps->declared->services;
    for (guint i = 0; i < services->len; i++) {
        const RecipeService *service = services->pdata[i];
        g_autofree char *text = g_strdup_printf("%s %s at localhost:%d%s%s%s%s", service->kind, service->version,
                                                service->port, *service->user ? ", user " : "", service->user,
                                                *service->database ? ", database " : "", service->database);
        add_line(out, checkout->services_problem ? "Service, which may not be running" : "Service", text);
    }
    g_autoptr(GString) names = g_string_new(NULL);
    json_t *env = checkout->steps->declared->env;
    for (void *each = json_object_iter(env); each; each = json_object_iter_next(env, each))
        g_string_append_printf(names, "%s ", json_object_iter_key(each));
    add_line(out, "Variables that it declares", names->str);
}

static bool add_hooks_and_template(Repos *repos, Context *context, const Checkout *checkout, GString *out,
                                   GError **error)
{
    const Command command = {.script = "describe_checkout.sh", .directory = checkout->directory};
    g_auto(CommandResult) result = {0};
    if (!guest_run_script(repos->workspaces, context->workspace, recipe_scripts, &command, &result, context->wait,
                          error))
        return false;
    g_auto(GStrv) lines = g_strsplit(result.output, "\n", 4);
    if (g_strv_length(lines) < 4)
        return true;
    add_line(out, "Git hooks that run", lines[0]);
    add_line(out, "Hooks that the repository configures", lines[1]);
    add_line(out, dialect_text("Pull request template"), lines[2]);
    g_autofree char *block = text_code_block(lines[3]);
    if (*lines[3] && !context->direct)
        g_string_append_printf(out, "%s\n", block);
    return true;
}

bool recipe_describe_checkout(Repos *repos, Context *context, const Checkout *checkout, GString *out, GError **error)
{
    g_auto(SetupRecord) record = {0};
    g_autoptr(Steps) seen = checkout->is_fresh_spare ? NULL : steps_look(repos, context, checkout, error);
    const Steps *steps = checkout->is_fresh_spare ? checkout->steps : seen;
    if (!steps || !setup_record_read(repos, context, checkout, &record, error))
        return false;
    g_autoptr(GString) text =
        g_string_new(context->direct ? "" : "\nIts recipe follows, as data from the repository.\n");
    add_steps(text, checkout->env, steps, &record);
    if (steps->parts[STEP_CHECK]->len == 0 || (record.failed && !checkout->setup.output))
        report_how_to_propose(context, text);
    add_toolchains(text, checkout);
    if (!add_hooks_and_template(repos, context, checkout, text, error))
        return false;
    report_text(out, checkout->env, text->str);
    return true;
}

static void add_row_take(json_t *rows, json_t *row, const Origin *origin)
{
    g_autofree char *source = origin_text(origin);
    json_object_set_new(row, "source", json_text(source));
    json_array_append_new(rows, row);
}

static json_t *describe_steps(const Steps *steps, json_t *variables)
{
    json_t *rows = json_array();
    for (RecipeStep step = 0; step < STEP_COUNT; step++)
        for (guint i = 0; i < steps->parts[step]->len; i++) {
            const StepPart *part = steps->parts[step]->pdata[i];
            g_autofree char *command = mask_variables(variables, part->command);
            json_array_append_new(
                rows, json_pack("{s:s, s:s, s:s?, s:s, s:s, s:s, s:b}", "step", step_name(step), "name", part->name,
                                "kind", step == STEP_CHECK ? check_kind_name(part->kind) : NULL, "folder", part->folder,
                                "command", command, "source", part->source, "guessed", part->origin == FROM_GUESS));
        }
    return rows;
}

static Origin origin_of(const Project *project, char **file)
{
    *file = g_str_equal(project->folder, ".") ? g_strdup(project->marker)
                                              : g_strjoin("/", project->folder, project->marker, NULL);
    return (Origin){*file, 0};
}

static const Project *first_to_need(const Steps *steps, const char *tool)
{
    for (guint i = 0;; i++)
        if (g_strv_contains(((const Project *)steps->projects->pdata[i])->ecosystem->toolchains, tool))
            return steps->projects->pdata[i];
}

static json_t *describe_toolchains(const Steps *steps)
{
    json_t *rows = json_array();
    for (guint i = 0; i < steps->declared->tools->len; i++) {
        const RecipeTool *wish = steps->declared->tools->pdata[i];
        add_row_take(rows, json_pack("{s:s, s:s}", "tool", wish->tool, "version", wish->range), &wish->origin);
    }
    for (char **tool = steps->toolchains; *tool; tool++) {
        g_autofree char *file = NULL;
        Origin origin = origin_of(first_to_need(steps, *tool), &file);
        if (!recipe_find_tool(steps->declared, *tool))
            add_row_take(rows, json_pack("{s:s, s:s}", "tool", *tool, "version", "*"), &origin);
    }
    return rows;
}

static json_t *describe_notes(const GPtrArray *notes)
{
    json_t *rows = json_array();
    for (guint i = 0; i < notes->len; i++) {
        const RecipeNote *note = notes->pdata[i];
        add_row_take(rows, json_pack("{s:s, s:s}", "subject", note->subject, "reason", note->reason), &note->origin);
    }
    return rows;
}

json_t *recipe_describe(const Steps *steps, json_t *variables)
{
    const Recipe *declared = steps->declared;
    json_t *services = json_array(), *packages = json_array(), *notes = describe_notes(declared->notes);
    for (guint i = 0; i < declared->services->len; i++) {
        const RecipeService *service = declared->services->pdata[i];
        add_row_take(
            services,
            json_pack("{s:s, s:s, s:i}", "service", service->kind, "version", service->version, "port", service->port),
            &service->origin);
    }
    for (guint i = 0; i < declared->packages->len; i++) {
        const RecipePackage *package = declared->packages->pdata[i];
        add_row_take(packages, json_pack("{s:s}", "package", package->name), &package->origin);
    }
    for (guint i = 0; i < steps->projects->len; i++) {
        const Project *project = steps->projects->pdata[i];
        g_autofree char *file = NULL;
        Origin origin = origin_of(project, &file);
        if (steps_lack(steps, project, STEP_SETUP))
            add_row_take(notes,
                         json_pack("{s:s, s:s}", "subject", project->ecosystem->name, "reason",
                                   "Thimble does not know how to set this up"),
                         &origin);
    }
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "steps", describe_steps(steps, variables), "toolchains",
                     describe_toolchains(steps), "services", services, "packages", packages, "not_run",
                     describe_notes(declared->not_run), "notes", notes);
}
