#include "bot/repos/recipes/recipes.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/mask.h"
#include "base/task.h"
#include "base/text.h"
#include "bot/config/settings.h"
#include "bot/repos/recipes/report.h"
#include "bot/repos/recipes/steps.h"
#include "bot/repos/recipes/toolchains.h"
#include "bot/repos/state.h"

enum { NOTICE_OUTPUT_LIMIT = 3000 };

static void add_variables(json_t *env, json_t *variables)
{
    g_autoptr(GString) names = g_string_new(NULL);
    const char *name;
    json_t *value;
    json_object_foreach (variables, name, value) {
        json_object_set_new(env, name, json_deep_copy(value));
        g_string_append_printf(names, "%s ", name);
    }
    if (names->len > 0)
        json_object_set_new(env, MASK_VARIABLE, json_text(names->str));
}

static void notice_with_output(Context *context, const char *sentence, const char *output)
{
    g_autofree char *shortened = text_head_tail(output, NOTICE_OUTPUT_LIMIT);
    g_autofree char *block = text_code_block(shortened);
    context_notice(context, "%s\n%s", sentence, block);
}

/* A step that ran into a limit has failed like any other: the person's own command should still run. */
static bool log_unless_fatal(Context *context, GError **cause, GString *log, GError **error)
{
    if (error_is(*cause, ERROR_WORKSPACE_LOST) || !wait_check(context->wait, NULL))
        return fail_take(error, cause);
    g_autofree char *description = error_describe(*cause);
    g_string_append(log, description);
    return true;
}

static bool set_up(Repos *repos, Context *context, Checkout *checkout, GError **error)
{
    int64_t started_ms = now_ms();
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) parts = step_resolve(repos, context, checkout, checkout->directory, STEP_SETUP, error);
    if (!parts || parts->len == 0)
        return parts != NULL;
    context_progress(context, "Setting up", checkout->grant->name);
    g_autoptr(GString) log = g_string_new(NULL);
    bool failed = false;
    if (!step_run(repos, context, checkout, parts, log, &failed, &cause)) {
        failed = true;
        if (!log_unless_fatal(context, &cause, log, error)) {
            context_notice(context, "Set-up did not finish. `!setup` runs it again.");
            return false;
        }
    }
    checkout->setup = (SetupResult){g_strdup(log->str), failed};
    g_autofree char *duration = text_duration(MAX((now_ms() - started_ms + 500) / 1000, 1));
    if (failed)
        notice_with_output(context, "Set-up failed. `!setup` runs it again.", log->str);
    else
        context_notice(context, "Set up %s in %s.", checkout->grant->name, duration);
    return true;
}

/* In the background, so that a step that keeps its server in the foreground is slow but not lost. */
static GuestJob *run_start(Repos *repos, Context *context, const Checkout *checkout, const StepPart *part,
                           GError **error)
{
    context_progress(context, "Starting services", checkout->grant->name);
    const Command command = {.script = part->script,
                             .args = (const char *const *)part->args,
                             .directory = part->directory,
                             .env = checkout->env,
                             .background = true,
                             .title = part->title};
    g_auto(CommandResult) result = {0};
    if (!guest_run(repos->workspaces, context->workspace, &command, &result, context->wait, error))
        return NULL;
    return guest_job_read(repos->workspaces, context->workspace, result.job,
                          setting_number(repos->config, SETTING_start_wait_s), context->wait, error);
}

typedef struct {
    Repos *repos;
    Context *context;
    Checkout checkout; /* a shallow copy without the environment, which the pins change meanwhile */
    GPtrArray *parts;
    GError *error;
} StartLookup;

static void lookup_clear(StartLookup *lookup)
{
    g_clear_pointer(&lookup->parts, g_ptr_array_unref);
    g_clear_error(&lookup->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StartLookup, lookup_clear)

static void look_up_start(void *data)
{
    StartLookup *lookup = data;
    lookup->parts = step_resolve(lookup->repos, lookup->context, &lookup->checkout, lookup->checkout.directory,
                                 STEP_START, &lookup->error);
}

static bool start(Repos *repos, Context *context, const Checkout *checkout, StartLookup *lookup, GError **error)
{
    if (!lookup->parts && !lookup->error)
        look_up_start(lookup);
    const GPtrArray *parts = lookup->parts;
    g_autoptr(GError) cause = g_steal_pointer(&lookup->error);
    if (parts && parts->len == 0)
        return true;
    g_autoptr(GuestJob) job = parts ? run_start(repos, context, checkout, parts->pdata[0], &cause) : NULL;
    g_autoptr(GString) log = g_string_new(NULL);
    if (!job && !log_unless_fatal(context, &cause, log, error))
        return false;
    const CommandResult result = {.status = job ? job->status : JOB_NO_STATUS, .output = job ? job->output : ""};
    if (job && result.status < 0) {
        context_notice(context,
                       "The start step has not returned, and goes on as job %" PRId64 ". It should leave its servers "
                       "in the background and exit.",
                       job->number);
    } else if (result.status == 0) {
        context_notice(context, "Ran the start step of %s.", checkout->grant->name);
    } else {
        report_command(log, checkout->env, &result, job != NULL);
        notice_with_output(context, "The start step failed.", log->str);
    }
    return true;
}

bool recipe_prepare(Repos *repos, Context *context, Checkout *checkout, RecipeDue due, GError **error)
{
    json_decref(checkout->env);
    checkout->env = json_object();
    if (!checkout->grant)
        return true;
    add_variables(checkout->env, checkout->grant->variables);
    g_auto(StartLookup) lookup = {repos, context, .checkout = *checkout};
    lookup.checkout.env = NULL;
    /* Both run git, so they go side by side, unless set-up comes between them and may change the checkout. */
    Task *looking = due.start && !due.setup ? task_start(look_up_start, &lookup, NULL) : NULL;
    bool pinned = toolchains_supply(repos, context, checkout, &(ToolchainNeeds){.announce = due.advice}, error);
    task_join(looking);
    return pinned && (!due.setup || set_up(repos, context, checkout, error)) &&
           (!due.start || start(repos, context, checkout, &lookup, error));
}
