/* Running the check: in a new workspace, by the same code that checks out and sets up for people. */
#include "base/mask.h"
#include "bot/repos/recipes/report.h"
#include "bot/review/receipts/internal.h"
#include "bot/workspaces/guest_script.h"

enum { MAX_BLOCKED_NAMED = 10 };

/* The check on one commit. */
typedef struct {
    const char *commit, *base;
    GString *command, *parts, *output;
    char *how_to_replace_setup; /* if a guessed one failed */
    GError *problem;            /* with RUN_ERROR */
} Run;

static Run run_new(const char *commit, const char *base)
{
    return (Run){commit, base, .command = g_string_new(NULL), .parts = g_string_new(NULL),
                 .output = g_string_new(NULL)};
}

static void run_clear(Run *run)
{
    g_string_free(run->command, TRUE);
    g_string_free(run->parts, TRUE);
    g_string_free(run->output, TRUE);
    g_free(run->how_to_replace_setup);
    g_clear_error(&run->problem);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

extern const EmbeddedFile receipts_scripts[];

/* A branch or tag named like the commit would have been checked out in its place, and set-up may move HEAD. */
static bool confirm_commit(Receipts *receipts, const Context *context, const Checkout *checkout, const char *commit,
                           GError **error)
{
    const Command command = {
        .script = "is_at_commit.sh", .args = (const char *const[]){commit, NULL}, .directory = checkout->directory};
    g_auto(CommandResult) result = {0};
    if (!guest_run_script(receipts->workspaces, context->workspace, receipts_scripts, &command, &result, context->wait,
                          error))
        return false;
    if (result.status == 0)
        return true;
    return fail(error, ERROR_CONFLICT,
                "after set-up, the checkout was no longer at %.12s" NEXT_STEP
                "Make the repository's set-up leave HEAD alone.",
                commit);
}

/* A line for each part, where there is more to say than the one command. */
static void record_parts(const Checkout *checkout, const Steps *steps, const GPtrArray *results, Run *run)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; i < results->len; i++) {
        const PartResult *result = results->pdata[i];
        g_autofree char *line = report_part(checkout->env, result);
        if (results->len > 1 || result->part->origin >= FROM_DECLARATION)
            g_string_append_printf(lines, "%s\n", line);
    }
    report_not_run(lines, steps->declared);
    report_unknown_projects(lines, steps, STEP_CHECK);
    report_text(run->parts, checkout->env, lines->str);
}

static RunResult run_parts(Receipts *receipts, Context *context, Checkout *checkout, const Steps *steps, Run *run)
{
    json_object_set_new(checkout->env, "THIMBLE_BASE_COMMIT", json_string(run->base));
    g_autoptr(GPtrArray) results = part_results_new();
    bool ran = step_run(receipts->repos, context, checkout, steps->parts[STEP_CHECK], &(RunOptions){0}, results,
                        &run->problem);
    record_parts(checkout, steps, results, run);
    report_outputs(run->output, checkout, results);
    if (!ran)
        return RUN_ERROR;
    return part_results_failed(results) ? RUN_FAILED : RUN_PASSED;
}

static RunResult check_out_and_check(Receipts *receipts, Context *context, const char *repo, Run *run)
{
    g_autoptr(GString) description = g_string_new(NULL);
    g_autoptr(Checkout) checkout =
        checkout_open(receipts->repos, context, repo, run->commit, description, &run->problem);
    g_autoptr(Steps) steps = checkout ? recipe_look(receipts->repos, context, checkout, &run->problem) : NULL;
    if (!steps || !confirm_commit(receipts, context, checkout, run->commit, &run->problem))
        return RUN_ERROR;
    const GPtrArray *parts = steps->parts[STEP_CHECK];
    if (parts->len == 0) {
        record_parts(checkout, steps, parts, run);
        return RUN_NO_CHECK;
    }
    for (guint i = 0; i < parts->len; i++) {
        g_autofree char *command = mask_text(checkout->env, ((const StepPart *)parts->pdata[i])->command);
        g_string_append_printf(run->command, "%s%s", i ? "; " : "", command);
    }
    if (!recipe_check_supplied(checkout, &run->problem))
        return RUN_ERROR;
    for (guint i = 0; i < parts->len; i++)
        if (!step_check_tools(receipts->repos, context, checkout, parts->pdata[i], &run->problem))
            return RUN_ERROR;
    if (!checkout->setup.failed)
        return run_parts(receipts, context, checkout, steps, run);
    g_string_append(run->output, checkout->setup.output);
    run->how_to_replace_setup = checkout->setup.guess_failed ? step_how_to_replace(checkout, STEP_SETUP) : NULL;
    return RUN_SETUP_FAILED;
}

static void name_blocked_hosts(Receipts *receipts, const Context *context, GString *output)
{
    g_autoptr(GPtrArray) blocked = workspace_take_blocked(receipts->workspaces, context->workspace);
    for (size_t i = 0; i < MIN(blocked->len, MAX_BLOCKED_NAMED); i++) {
        const GError *refusal = ((const BlockedHost *)blocked->pdata[i])->refusal;
        g_string_append_printf(output, "[%s: %.300s]\n", error_code_name(error_code(refusal)), refusal->message);
    }
}

static RunResult run_in_clean_workspace(ReceiptJob *job, Run *run)
{
    Receipts *receipts = job->receipts;
    g_autoptr(WorkspaceRef) workspace =
        receipt_check_allowed(job, &run->problem)
            ? workspace_ref_add(receipts->store, OWNER_RECEIPT, job->thread->agent, &run->problem)
            : NULL;
    if (!workspace)
        return RUN_ERROR;
    Context context = context_for_workspace(workspace, job->wait);
    RunResult result = check_out_and_check(receipts, &context, job->receipt->repo, run);
    job->record.code_ms += MAX(now_ms() - context.began_ms, 1);
    name_blocked_hosts(receipts, &context, run->output);
    receipts_delete_workspace(receipts, workspace, job->wait);

    /* A change of the rules ends the workspace under the check; the cause matters more than the symptom. */
    g_autoptr(GError) cause = NULL;
    if (error_is(run->problem, ERROR_WORKSPACE_LOST) && !receipt_check_allowed(job, &cause)) {
        g_clear_error(&run->problem);
        run->problem = g_steal_pointer(&cause);
    }
    return result;
}

static RunResult run_on_base(ReceiptJob *job)
{
    const char *base = job->record.base;
    g_auto(Run) run = run_new(base, base);
    return base ? run_in_clean_workspace(job, &run) : RUN_NO_CHECK;
}

Outcome receipt_run_check(ReceiptJob *job, GError **why)
{
    g_auto(Run) run = run_new(job->receipt->commit_id, job->record.base ?: "");
    RunResult own = run_in_clean_workspace(job, &run);
    if (run.command->len > 0)
        job->record.command = receipt_job_keep(job, run.command->str);
    if (run.parts->len > 0)
        job->record.parts = receipt_job_keep(job, g_strchomp(run.parts->str));
    if (own != RUN_PASSED && own != RUN_NO_CHECK)
        g_string_assign(job->output, run.output->str);
    RunResult base = receipt_needs_base(own) ? run_on_base(job) : RUN_NO_CHECK;
    Outcome outcome = receipt_outcome(own, base, &job->record.remark);
    if (own == RUN_ERROR)
        fail_take(why, &run.problem);
    else if (outcome == OUTCOME_NOT_RUN && run.how_to_replace_setup)
        fail(why, ERROR_FAILED, "the set-up that Thimble guessed fails, on the base too" NEXT_STEP "%s",
             run.how_to_replace_setup);
    else if (outcome == OUTCOME_NOT_RUN)
        fail(why, ERROR_FAILED,
             "set-up fails, on the base too" NEXT_STEP "Mend the repository's set-up; its output is in the thread.");
    return outcome;
}
