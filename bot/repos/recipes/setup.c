#include "bot/repos/recipes/setup.h"

#include <string.h>

#include "bot/repos/recipes/report.h"
#include "bot/repos/script.h"
#include "bot/workspaces/guest_script.h"
#include "workspace/protocol/guest_limits.h"

enum { MAX_RECORD = 1 << 20, MAX_SHOWN_COMMAND = 200 };

void recipe_add_setup_inputs(GStrvBuilder *pathspecs)
{
    static const char *const others[] = {
        ".gitmodules",      ".nvmrc",    ".node-version", ".python-version", ".ruby-version",      ".tool-versions",
        "*mise.toml",       ".npmrc",    ".yarnrc*",      "patches/**",      "*requirements*.txt", "requirements/**",
        "constraints*.txt", "setup.cfg", "go.work*",      "rust-toolchain*", "*.gemspec",          "gradle.properties",
        "*.versions.toml",  NULL};
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)others);
    for (const Ecosystem *row = ecosystems; row < ecosystems + ecosystem_count; row++) {
        if (!row->setup[0].command)
            continue;
        g_strv_builder_addv(builder, (const char **)row->markers);
        g_strv_builder_addv(builder, (const char **)row->locks);
    }
    g_auto(GStrv) names = g_strv_builder_end(builder);
    for (char **name = names; *name; name++) {
        g_autofree char *pattern = g_strconcat(":(glob)**/", *name, NULL);
        g_strv_builder_add(pathspecs, pattern);
    }
}

static ScriptResult *track_inputs(Repos *repos, Context *context, const Checkout *checkout, const char *action,
                                  GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, action);
    recipe_add_setup_inputs(builder);
    g_auto(GStrv) args = g_strv_builder_end(builder);
    json_auto_t *env = json_pack("{s:O*}", GUEST_PATH_FIRST, json_object_get(checkout->env, GUEST_PATH_FIRST));
    const Script script = {"inputs.sh", (const char *const *)args, checkout->directory, .env = env};
    return script_run(repos, context->workspace, &script, context->wait, error);
}

static char *digest_of(const Steps *steps)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    const GPtrArray *parts = steps->parts[STEP_SETUP];
    for (guint i = 0; i < parts->len; i++) {
        const char *command = ((const StepPart *)parts->pdata[i])->command;
        g_checksum_update(sum, (const guchar *)command, (gssize)strlen(command) + 1);
    }
    return g_strdup(g_checksum_get_string(sum));
}

static char *record_path(const Checkout *checkout)
{
    return g_build_filename(checkout->directory, ".git/thimble-setup", NULL);
}

void setup_record_clear(SetupRecord *record)
{
    g_free(record->digest);
    json_decref(record->left_out);
}

bool setup_record_read(Repos *repos, Context *context, const Checkout *checkout, SetupRecord *record, GError **error)
{
    g_autofree char *path = record_path(checkout);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) content =
        guest_read_range(repos->workspaces, context->workspace, path, 0, MAX_RECORD, NULL, context->wait, &cause);
    json_auto_t *json = content ? json_parse(g_bytes_get_data(content, NULL), g_bytes_get_size(content), NULL) : NULL;
    const char *digest = "";
    int has_worked = false, failed = false;
    json_t *left_out = NULL;
    if (json_unpack(json, "{s:s, s:b, s:b, s:o}", "digest", &digest, "has_worked", &has_worked, "failed", &failed,
                    "left_out", &left_out) < 0)
        digest = "";
    *record = (SetupRecord){g_strdup(digest), has_worked, failed,
                            json_is_array(left_out) ? json_incref(left_out) : json_array()};
    return content || error_is(cause, ERROR_NOT_FOUND) || fail_take(error, &cause);
}

static bool record_write(Repos *repos, Context *context, const Checkout *checkout, const SetupRecord *record,
                         GError **error)
{
    json_auto_t *json = json_pack("{s:s, s:b, s:b, s:O}", "digest", record->digest, "has_worked", record->has_worked,
                                  "failed", record->failed, "left_out", record->left_out);
    g_autofree char *path = record_path(checkout);
    g_autofree char *text = json_format(json);
    g_autoptr(GBytes) content = g_bytes_new(text, strlen(text));
    return guest_write_file(repos->workspaces, context->workspace, path, content, context->wait, error);
}

bool setup_find_change(Repos *repos, Context *context, const Checkout *checkout, const Steps *steps, char **why,
                       GError **error)
{
    *why = NULL;
    if (steps->parts[STEP_SETUP]->len == 0)
        return true;
    g_auto(SetupRecord) record = {0};
    g_autoptr(ScriptResult) compared = setup_record_read(repos, context, checkout, &record, error)
                                           ? track_inputs(repos, context, checkout, "compare", error)
                                           : NULL;
    if (!compared)
        return false;
    g_autofree char *digest = digest_of(steps);
    if (*compared->said)
        *why = g_strdup_printf("%s changed since set-up", g_strchomp(compared->said));
    else if (!*record.digest || !compared->set_up)
        *why = g_strdup("set-up has not finished on these files");
    else if (!g_str_equal(digest, record.digest))
        *why = g_strdup("set-up's commands have changed");
    return true;
}

typedef struct {
    Repos *repos;
    Context *context;
    Checkout *checkout;
    const Steps *steps;
    const SetupRecord *before;
    GPtrArray *results; /* of the step's own parts, and then of fallbacks */
    json_t *left_out;
    GString *log;
} Setup;

static bool run_parts(const Setup *setup, const GPtrArray *parts, GError **error)
{
    guint first = setup->results->len;
    bool ran = step_run(setup->repos, setup->context, setup->checkout, parts, &(RunOptions){.is_setup = true},
                        setup->results, error);
    for (guint i = first; i < setup->results->len; i++)
        g_string_append(setup->log, ((const PartResult *)setup->results->pdata[i])->output->str);
    return ran;
}

static const PartResult *result_of(const Setup *setup, const char *command)
{
    for (guint i = 0; i < setup->results->len; i++)
        if (g_str_equal(((const PartResult *)setup->results->pdata[i])->part->command, command))
            return setup->results->pdata[i];
    return NULL;
}

/* A command that has already run is not run again. */
static bool fall_back(const Setup *setup, const StepPart *failed, bool *mended, GError **error)
{
    *mended = true;
    for (guint i = 0; i < failed->fallbacks->len; i++) {
        StepPart *fallback = failed->fallbacks->pdata[i];
        g_autoptr(GPtrArray) one = g_ptr_array_new();
        g_ptr_array_add(one, fallback);
        if (!result_of(setup, fallback->command) && !run_parts(setup, one, error))
            return false;
        *mended &= result_of(setup, fallback->command)->status == 0;
    }
    return true;
}

/* One that installs no project can be done without, unless it worked until the thread's own edits. */
static bool may_do_without(const Setup *setup, const StepPart *part)
{
    if (part->fallbacks->len > 0)
        return true;
    for (size_t i = 0; i < json_array_size(setup->before->left_out); i++)
        if (g_strcmp0(json_string_value(json_array_get(setup->before->left_out, i)), part->command) == 0)
            return true;
    return !setup->before->has_worked && setup->steps->projects->len > 0;
}

static void explain_left_out(const Setup *setup, const PartResult *result)
{
    const StepPart *part = result->part;
    g_autofree char *command = text_one_line(part->command, MAX_SHOWN_COMMAND);
    g_autofree char *sentence =
        g_strdup_printf("`%s` (%s) failed with exit status %d, so set-up goes by the lock files instead.", command,
                        part->source, result->status);
    report_text(setup->log, setup->checkout->env, sentence);
    report_notice(setup->context, sentence, result->output->str);
    json_array_append_new(setup->left_out, json_text(part->command));
}

static bool run_and_judge(const Setup *setup, SetupResult *outcome, GError **error)
{
    const GPtrArray *parts = setup->steps->parts[STEP_SETUP];
    if (!run_parts(setup, parts, error))
        return false;
    for (guint i = 0; i < parts->len; i++) {
        const PartResult *result = setup->results->pdata[i];
        bool mended = result->status == 0;
        /* After a failed install, a later command's failure says nothing of that command. */
        bool may_follow = outcome->failed && result->part->fallbacks->len == 0;
        if (!mended && !may_follow && result->part->origin == FROM_DECLARATION && may_do_without(setup, result->part)) {
            if (!fall_back(setup, result->part, &mended, error))
                return false;
            if (mended)
                explain_left_out(setup, result);
        }
        outcome->failed |= !mended;
        outcome->guess_failed |= !mended && result->part->origin == FROM_GUESS;
        if (!mended && result->part->origin == FROM_GUESS)
            report_guess(setup->log, setup->checkout, result->part, STEP_SETUP);
    }
    return true;
}

/* Runs one of scripts/, with the folders that have a .venv, if the repository uses that toolchain. What it cannot do
 * shows when a command needs it. */
static bool complete_toolchain(const Setup *setup, const char *tool, const char *script, GError **error)
{
    const Steps *steps = setup->steps;
    if (!g_strv_contains((const char *const *)steps->toolchains, tool) && !recipe_find_tool(steps->declared, tool))
        return true;
    const Command command = {.script = script,
                             .args = (const char *const *)steps->venv_folders,
                             .directory = setup->checkout->directory,
                             .env = setup->checkout->env};
    g_auto(CommandResult) result = {0};
    return guest_run_script(setup->repos->workspaces, setup->context->workspace, recipe_scripts, &command, &result,
                            setup->context->wait, error);
}

static bool run_tracked(const Setup *setup, SetupResult *outcome, GError **error)
{
    Repos *repos = setup->repos;
    const SetupRecord *before = setup->before;
    const SetupRecord running = {"", before->has_worked, true, before->left_out};
    g_autoptr(ScriptResult) begun = track_inputs(repos, setup->context, setup->checkout, "begin", error);
    if (!begun || !record_write(repos, setup->context, setup->checkout, &running, error) ||
        !complete_toolchain(setup, "java", "fill_wrappers.sh", error) ||
        !complete_toolchain(setup, "ruby", "add_bundle.sh", error) || !run_and_judge(setup, outcome, error) ||
        !complete_toolchain(setup, "python", "complete_python.sh", error))
        return false;
    g_autoptr(ScriptResult) ended = track_inputs(repos, setup->context, setup->checkout, "end", error);
    if (ended && *ended->said)
        context_notice(setup->context, "%s", g_strchomp(ended->said));
    /* A set-up that has never worked is not repeated before every check. */
    g_autofree char *digest = outcome->failed && before->has_worked ? g_strdup("") : digest_of(setup->steps);
    const SetupRecord done = {digest, before->has_worked || !outcome->failed, outcome->failed, setup->left_out};
    return ended && record_write(repos, setup->context, setup->checkout, &done, error);
}

bool setup_run(Repos *repos, Context *context, Checkout *checkout, const Steps *steps, GError **error)
{
    g_auto(SetupRecord) before = {0};
    g_autoptr(GPtrArray) results = part_results_new();
    json_auto_t *left_out = json_array();
    const Setup setup = {repos, context, checkout, steps, &before, results, left_out, g_string_new(NULL)};
    SetupResult outcome = {0};
    bool ran = setup_record_read(repos, context, checkout, &before, error) && run_tracked(&setup, &outcome, error);
    report_unknown_projects(setup.log, steps, STEP_SETUP);
    outcome.failed |= !ran;
    outcome.output = g_string_free(setup.log, FALSE);
    g_free(checkout->setup.output);
    g_clear_pointer(&checkout->setup.parts, g_ptr_array_unref);
    outcome.parts = g_ptr_array_ref(results);
    checkout->setup = outcome;
    return ran;
}
