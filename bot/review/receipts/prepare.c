/* What a receipt says that needs no workspace: who asked, whether code may run, and the change, from the mirror. */
#include "bot/policy/authorize.h"
#include "bot/policy/budgets.h"
#include "bot/repos/access.h"
#include "bot/repos/coding.h"
#include "bot/repos/found_files.h"
#include "bot/repos/recipes/declared.h"
#include "bot/repos/recipes/resolve.h"
#include "bot/repos/tree.h"
#include "bot/review/receipts/internal.h"
#include "bot/review/receipts/notes.h"
#include "bot/store/messages.h"
#include "bot/store/usage.h"
#include "bot/store/workflow_approvals.h"

enum { MAX_SCRIPT = 256 << 10 };

/* An approved push was asked for by someone before it was approved. */
static bool find_request(Store *store, const Receipt *receipt, Message **message, GError **error)
{
    g_autoptr(GPtrArray) approvals = workflow_approvals_matching(store, receipt->thread, receipt->commit_id, error);
    int64_t turn = receipt->turn;
    for (guint i = 0; approvals && i < approvals->len; i++) {
        const WorkflowApproval *approval = approvals->pdata[i];
        turn = approval->approving_turn == receipt->turn && approval->asking_turn ? approval->asking_turn : turn;
    }
    return approvals && message_of_turn(store, turn, message, error);
}

static bool add_requester(ReceiptJob *job, GError **error)
{
    g_autoptr(Message) message = NULL;
    if (!find_request(job->receipts->store, job->receipt, &message, error))
        return false;
    job->record.link = job->thread->link;
    if (message) {
        job->record.person = receipt_job_keep(job, message->person);
        job->record.asker = text_is_empty(message->name) ? job->record.person : receipt_job_keep(job, message->name);
    }
    return true;
}

static const char *choose_base(ReceiptJob *job, const Source *source, GError **error)
{
    g_autofree char *base = g_strdup(job->receipt->review_base);
    if (!base && !receipt_base_branch(job->receipts->store, job->receipt->id, &base, error))
        return NULL;
    bool is_usable = base && !g_str_equal(base, job->receipt->branch) && source_tip(source, base);
    return receipt_job_keep(job, is_usable ? base : source->default_branch);
}

/* The recipe's own script, which the change cannot alter, may name others that it can. */
static char *read_check_script(const ReceiptJob *job, Source *source)
{
    const char *override = json_get_text(source->grant->recipe, "check", NULL);
    const Tree tree = {.source = source, .commit = (char *)source_tip(source, source->default_branch)};
    return override ? g_strdup(override) : found_file_text(&tree, ".thimble/check", MAX_SCRIPT, job->wait, NULL) ?: g_strdup("");
}

char *receipt_read_check(const ReceiptJob *job, Source *source)
{
    g_autofree char *script = read_check_script(job, source);
    GString *text = g_string_new(script);
    g_autoptr(Recipe) declared = declared_recipe(source, NULL, job->wait, NULL);
    g_autoptr(Steps) steps =
        declared ? steps_resolve(source->grant->recipe, declared, (const char *const *)declared->files) : NULL;
    for (guint i = 0; steps && i < steps->parts[STEP_CHECK]->len; i++)
        g_string_append_printf(text, "\n%s", ((const StepPart *)steps->parts[STEP_CHECK]->pdata[i])->command);
    return g_string_free(text, FALSE);
}

/* One that cannot be read is no JSON, and so counts as a file that may change the check. */
static char *read_manifest(const ReceiptJob *job, Source *source, const char *commit, const char *path)
{
    const Tree tree = {.source = source, .commit = (char *)commit};
    return found_file_text(&tree, path, MAX_SCRIPT, job->wait, NULL) ?: g_strdup("");
}

Change *receipt_read_change(const ReceiptJob *job, Source *source, const char *from, const char *check, GError **error)
{
    json_auto_t *args = json_pack("{s:s*, s:o}", "from", from, "patterns", change_patterns());
    const Tree tree = {.source = source, .commit = job->receipt->commit_id};
    json_auto_t *answer = tree_run(&tree, "changes", "", args, NULL, job->wait, error);
    Change *change = answer ? change_parse(answer, check, error) : NULL;
    if (!change)
        return or_null(fail_prefix(error, "reading the change"));
    for (guint i = 0; i < change->files->len; i++) {
        ChangedFile *file = change_file(change, i);
        if (!changed_file_is_json_manifest(file))
            continue;
        g_autofree char *before = read_manifest(job, source, change->base, file->old);
        g_autofree char *after = read_manifest(job, source, job->receipt->commit_id, file->new);
        changed_file_compare(file, before, after);
    }
    return change;
}

static void record_change(ReceiptJob *job, const Change *change)
{
    ReceiptRecord *record = &job->record;
    record->base = receipt_job_keep(job, change->base);
    record->files = change->count;
    record->added = change->added;
    record->removed = change->removed;
    record->notes = job->notes = notes_find(change);
    record->partial = change_is_partial(change);
}

static bool add_changes(ReceiptJob *job, GError **error)
{
    const Receipt *receipt = job->receipt;
    g_autoptr(Source) source =
        source_open(job->receipts->repos, thread_grantee(job->thread), receipt->repo, false, job->wait, error);
    const char *base =
        source && source_refresh_again(source, 0, job->wait, error) ? choose_base(job, source, error) : NULL;
    if (!base)
        return false;
    job->record.base_branch = base;
    /* The first branch of an empty repository becomes its default, and has nothing to be compared with. */
    const char *from = g_str_equal(base, receipt->branch) ? NULL : source_tip(source, base);
    g_autofree char *check = receipt_read_check(job, source);
    g_autoptr(Change) change = receipt_read_change(job, source, from, check, error);
    if (change)
        record_change(job, change);
    return change != NULL;
}

bool receipt_check_allowed(const ReceiptJob *job, GError **error)
{
    Receipts *receipts = job->receipts;
    g_auto(CodingFacts) sandbox = {0};
    ThreadFacts thread = {0};
    return coding_gather(receipts->repos, &sandbox, job->wait, error) &&
           sessions_held_by(receipts->store, job->thread->id, &thread.has_session, error) &&
           authorize_spending(receipts->store, receipts->config, error, ACTION_RUN_RECEIPT, .agent = job->thread->agent,
                              .scope = job->thread->scope, .repo = job->receipt->repo, .principal = job->record.person,
                              .sandbox = &sandbox, .thread = &thread);
}

bool receipt_prepare(ReceiptJob *job, GError **error)
{
    return add_requester(job, error) && access_check(job->receipts->repos, job->thread, job->wait, error) &&
           add_changes(job, error) && receipt_check_allowed(job, error);
}
