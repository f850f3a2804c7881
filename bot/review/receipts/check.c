/* The runs that a receipt's outcome takes, and the record of what they found. */
#include <inttypes.h>
#include <string.h>

#include "bot/review/receipts/base_runs.h"
#include "bot/review/receipts/clean_run.h"
#include "bot/review/receipts/verdict.h"

/* The base then runs without the variables too, so its result is nobody else's. */
static bool has_strangers_code(const ReceiptJob *job)
{
    bool has = false;
    return !workspace_ref_has_strangers_code(job->receipts->store, job->thread->workspace.id, &has, NULL) || has;
}

/* The rules' version stands for the recipe's overrides, the variables, the marks, the hosts and the limits. The default
 * branch declares the rest of the recipe, and the thread's scope limits what set-up can fetch. */
static char *base_key(const ReceiptJob *job, const Source *source)
{
    if (has_strangers_code(job))
        return NULL;
    g_autofree char *reach = job->thread->scope ? json_format(job->thread->scope->repos) : g_strdup("");
    return g_strdup_printf("%s %s %" PRId64 " %s %s %s", job->record.base,
                           source_tip(source, source->default_branch) ?: "", rules_version(job->receipts->config),
                           job->thread->agent, job->receipt->mirror, reach);
}

/* A result that is at hand costs nothing, and shows what the change has fixed. */
static CheckRun *run_base(ReceiptJob *job, const Evidence *evidence, const char *key)
{
    BaseRuns *kept = job->receipts->base_runs;
    CheckRun *run = !key || job->receipt->is_repeat ? NULL : base_runs_find(kept, key, now_ms());
    if (run || !evidence_needs_base(evidence))
        return run;
    run = clean_run(job, evidence->change, job->record.base, NULL);
    /* The thread may have taken a stranger's code since the key was made. */
    if (key && !has_strangers_code(job))
        base_runs_keep(kept, key, run, now_ms());
    return run;
}

static void overlay_add(Overlay *overlay, const ChangedFile *file)
{
    if (file->old)
        g_string_append_len(overlay->paths, file->old, (gssize)strlen(file->old) + 1);
    if (file->new &&g_strcmp0(file->old, file->new) != 0)
        g_string_append_len(overlay->paths, file->new, (gssize)strlen(file->new) + 1);
}

static CheckRun *run_restored(ReceiptJob *job, const Evidence *evidence)
{
    g_auto(Overlay) overlay = {job->record.base, g_string_new(NULL), .texts = json_object()};
    Restoring restoring = evidence_restoring(evidence);
    for (guint i = 0; i < evidence->change->files->len; i++) {
        const ChangedFile *file = change_file(evidence->change, i);
        if (file->with_base_check)
            json_object_set_new(overlay.texts, file->new, json_string(file->with_base_check));
        else if (restoring_covers(restoring, file))
            overlay_add(&overlay, file);
        overlay.set_up_again |= changed_file_loses_project(file);
    }
    return clean_run(job, evidence->change, job->receipt->commit_id, &overlay);
}

static CheckRun *run_proof(ReceiptJob *job, const Change *change)
{
    g_auto(Overlay) overlay = {job->receipt->commit_id, .paths = g_string_new(NULL)};
    for (guint i = 0; i < change->files->len; i++)
        if (proof_covers(change_file(change, i)))
            overlay_add(&overlay, change_file(change, i));
    return clean_run(job, change, job->record.base, &overlay);
}

static Outcome outcome_of(const Evidence *evidence)
{
    g_auto(Verdict) verdict = verdict_decide(evidence);
    return verdict.outcome;
}

/* Whether no further run could change the outcome, or add to what a reviewer needs. */
static bool is_settled(const Evidence *evidence)
{
    Outcome outcome = outcome_of(evidence);
    return outcome == OUTCOME_FAILED || evidence->own->end == RUN_ERROR || evidence->own->end == RUN_SETUP_FAILED ||
           (evidence->restored && outcome == OUTCOME_CHECK_CHANGED);
}

static const char *keep_unless_empty(ReceiptJob *job, const GString *text)
{
    return text->len > 0 ? receipt_job_keep(job, text->str) : NULL;
}

static Outcome record_verdict(ReceiptJob *job, const Evidence *evidence, GError **why)
{
    g_auto(Verdict) verdict = verdict_decide(evidence);
    ReceiptRecord *record = &job->record;
    record->command = keep_unless_empty(job, evidence->own->command);
    record->parts = keep_unless_empty(job, evidence->own->parts);
    if (has_strangers_code(job))
        g_string_append_printf(verdict.remarks,
                               "%sIt ran without the repository's variables and private registries, "
                               "as a stranger's code does.",
                               verdict.remarks->len ? "\n" : "");
    record->remark = keep_unless_empty(job, verdict.remarks);
    record->tests = verdict.tests;
    for (ReceiptList list = 0; list < LIST_COUNT; list++) {
        const GPtrArray *all = verdict.lists[list];
        record->lists[list] = (NameList){all->len, json_array()};
        json_array_append_new(job->lists, record->lists[list].names);
        for (guint i = 0; i < MIN(all->len, RECEIPT_MAX_NAMES); i++)
            json_array_append_new(record->lists[list].names, json_text(all->pdata[i]));
    }
    const CheckRun *shown = evidence->own;
    if (evidence->restored && (verdict.outcome == OUTCOME_CHECK_CHANGED || evidence->restored->end == RUN_ERROR)) {
        g_string_append(job->output, "With the base's own check put back:\n");
        shown = evidence->restored;
    }
    if (verdict.outcome != OUTCOME_PASSED && verdict.outcome != OUTCOME_PARTLY_CHECKED)
        g_string_append(job->output, shown->output->str);
    if (verdict.why)
        fail_take(why, &verdict.why);
    return verdict.outcome;
}

Outcome receipt_run_check(ReceiptJob *job, GError **why)
{
    g_autoptr(Source) source =
        source_open(job->receipts->repos, thread_grantee(job->thread), job->receipt->repo, false, job->wait, why);
    g_autofree char *check =
        source && source_refresh_again(source, G_MAXINT, job->wait, why) ? receipt_read_check(job, source) : NULL;
    g_autoptr(Change) change = check ? receipt_read_change(job, source, job->record.base, check, why) : NULL;
    if (!change)
        return OUTCOME_NOT_RUN;
    g_autofree char *key = change->base ? base_key(job, source) : NULL;
    json_auto_t *excused = json_incref(source->grant->excused_tests);
    g_autoptr(CheckRun) own = clean_run_if_no_check(source, job->receipt->commit_id, job->wait);
    g_autoptr(CheckRun) base = own && change->base ? clean_run_if_no_check(source, job->record.base, job->wait) : NULL;
    g_autoptr(CheckRun) restored = NULL, proof = NULL;
    g_clear_pointer(&source, source_free);

    own = own ?: clean_run(job, change, job->receipt->commit_id, NULL);
    Evidence evidence = {change, excused, check, .own = own};
    evidence.base = base = base ?: run_base(job, &evidence, key);
    if (!is_settled(&evidence) && evidence_needs_restored(&evidence))
        evidence.restored = restored = run_restored(job, &evidence);
    if (evidence_needs_old_tests(&evidence) && outcome_of(&evidence) == OUTCOME_CHECK_CHANGED) {
        evidence.with_old_tests = true;
        check_run_unref(restored);
        evidence.restored = restored = run_restored(job, &evidence);
    }
    if (!is_settled(&evidence) && evidence_needs_proof(&evidence))
        evidence.proof = proof = run_proof(job, change);
    return record_verdict(job, &evidence, why);
}
