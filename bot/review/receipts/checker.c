/* Running the check: in a new workspace, by the same code that checks out and sets up for people. */
#include "base/log.h"
#include "bot/repos/recipes/steps.h"
#include "bot/review/receipts/internal.h"
#include "bot/workspaces/guest.h"

enum { WIPE_TIMEOUT_S = 600, MAX_BLOCKED_NAMED = 10 };

typedef enum { RUN_PASSED, RUN_FAILED, RUN_SETUP_FAILED, RUN_NO_CHECK, RUN_BROKE } RunResult;

/* The check on one commit. */
typedef struct {
    const char *commit, *base;
    GString *command, *output;
    GError *problem; /* with RUN_BROKE */
} Run;

static Run run_new(const char *commit, const char *base)
{
    return (Run){commit, base, .command = g_string_new(NULL), .output = g_string_new(NULL)};
}

static void run_clear(Run *run)
{
    g_string_free(run->command, TRUE);
    g_string_free(run->output, TRUE);
    g_clear_error(&run->problem);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

void checker_clear_leftovers(Receipts *receipts, Wait wait)
{
    g_autoptr(GError) error = NULL;
    if (!workspaces_delete_owned_by(receipts->workspaces, OWNER_RECEIPT, wait_within(wait, WIPE_TIMEOUT_S), &error) &&
        !cancel_is_triggered(wait.cancel))
        log_warn("a receipt's disk is kept until the next receipt: %s", error->message);
}

/* A branch or tag named like the commit would have been checked out in its place, and set-up may move HEAD. */
static bool confirm_commit(Receipts *receipts, const Context *context, const Checkout *checkout, const char *commit,
                           GError **error)
{
    const Command command = {.script = "[ \"$(git rev-parse HEAD)\" = \"$1\" ]",
                             .args = (const char *const[]){commit, NULL},
                             .directory = checkout->directory};
    g_auto(CommandResult) result = {0};
    if (!guest_run(receipts->workspaces, context->workspace, &command, &result, context->wait, error))
        return false;
    if (result.status == 0)
        return true;
    return fail(error, ERROR_CONFLICT,
                "after set-up, the checkout was no longer at %.12s" NEXT_STEP
                "Make the repository's set-up leave HEAD alone.",
                commit);
}

static RunResult check_out_and_check(Receipts *receipts, Context *context, const char *repo, Run *run)
{
    g_autoptr(GString) description = g_string_new(NULL);
    g_autoptr(Checkout) checkout =
        checkout_open(receipts->repos, context, repo, run->commit, description, &run->problem);
    g_autoptr(GPtrArray) parts =
        checkout ? step_resolve(receipts->repos, context, checkout, checkout->directory, STEP_CHECK, &run->problem)
                 : NULL;
    if (!parts || !confirm_commit(receipts, context, checkout, run->commit, &run->problem))
        return RUN_BROKE;
    if (parts->len == 0)
        return RUN_NO_CHECK;
    for (guint i = 0; i < parts->len; i++) {
        const StepPart *part = parts->pdata[i];
        g_string_append_printf(run->command, "%s%s", i ? "; " : "", part->title);
        if (!step_check_tools(part, &run->problem))
            return RUN_BROKE;
    }
    if (checkout->setup.failed) {
        g_string_append(run->output, checkout->setup.output);
        return RUN_SETUP_FAILED;
    }
    json_object_set_new(checkout->env, "THIMBLE_BASE_COMMIT", json_string(run->base));
    bool failed = false;
    if (!step_run(receipts->repos, context, checkout, parts, run->output, &failed, &run->problem))
        return RUN_BROKE;
    return failed ? RUN_FAILED : RUN_PASSED;
}

static void name_blocked_hosts(Receipts *receipts, const Context *context, GString *output)
{
    g_autoptr(GPtrArray) blocked = workspace_take_blocked(receipts->workspaces, context->workspace);
    for (size_t i = 0; i < MIN(blocked->len, MAX_BLOCKED_NAMED); i++) {
        const GError *refusal = ((const BlockedHost *)blocked->pdata[i])->refusal;
        g_string_append_printf(output, "[%s: %.300s]\n", error_code_name(error_code(refusal)), refusal->message);
    }
}

static RunResult run_in_clean_workspace(Receipt *receipt, Run *run)
{
    Receipts *receipts = receipt->receipts;
    g_autoptr(WorkspaceRef) workspace =
        survey_admit(receipt, &run->problem)
            ? workspace_ref_add(receipts->store, OWNER_RECEIPT, receipt->thread->agent, &run->problem)
            : NULL;
    if (!workspace)
        return RUN_BROKE;
    Context context = context_for_workspace(workspace, receipt->wait);
    RunResult result = check_out_and_check(receipts, &context, receipt->repo, run);
    receipt->code_ms += MAX(now_ms() - context.began_ms, 1);
    name_blocked_hosts(receipts, &context, run->output);
    checker_clear_leftovers(receipts, wait_forever(NULL));

    /* A change of the rules ends the workspace under the check; the cause matters more than the symptom. */
    g_autoptr(GError) cause = NULL;
    if (error_is(run->problem, ERROR_WORKSPACE_LOST) && !survey_admit(receipt, &cause)) {
        g_clear_error(&run->problem);
        run->problem = g_steal_pointer(&cause);
    }
    return result;
}

static Outcome failed_with(Receipt *receipt, const char *remark)
{
    json_object_set_new(receipt->record, "remark", json_text(remark));
    return OUTCOME_FAILED;
}

/* Only the same step failing on the base excuses a failure. */
static Outcome compare_with_base(Receipt *receipt, RunResult own, const char *base, GError **why)
{
    g_auto(Run) run = run_new(base, base);
    RunResult theirs = *base ? run_in_clean_workspace(receipt, &run) : RUN_NO_CHECK;
    if (own == RUN_SETUP_FAILED && theirs == RUN_SETUP_FAILED) {
        fail(why, ERROR_FAILED,
             "set-up fails, on the base too" NEXT_STEP "Mend the repository's set-up; its output is in the thread.");
        return OUTCOME_NOT_RUN;
    }
    if (own == RUN_SETUP_FAILED)
        return failed_with(receipt, "Set-up failed on this commit, before the check.");
    if (theirs == RUN_FAILED)
        return OUTCOME_BASE_FAILS;
    return failed_with(receipt, theirs == RUN_PASSED     ? "The check passes on the base."
                                : theirs == RUN_NO_CHECK ? "The base has no check to compare with."
                                                         : "The check could not run on the base.");
}

Outcome checker_run(Receipt *receipt, GError **why)
{
    g_auto(Run) run = run_new(receipt->commit, json_get_text(receipt->record, "base", ""));
    RunResult result = run_in_clean_workspace(receipt, &run);
    if (run.command->len > 0)
        json_object_set_new(receipt->record, "command", json_text(run.command->str));
    if (result == RUN_PASSED || result == RUN_NO_CHECK)
        return result == RUN_PASSED ? OUTCOME_PASSED : OUTCOME_NO_CHECK;
    g_string_assign(receipt->output, run.output->str);
    if (result != RUN_BROKE)
        return compare_with_base(receipt, result, run.base, why);
    fail_take(why, &run.problem);
    return OUTCOME_NOT_RUN;
}
