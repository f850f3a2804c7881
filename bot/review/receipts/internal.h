/* What the files of this folder share. */
#pragma once
#include "base/work_queue.h"
#include "bot/repos/source.h"
#include "bot/review/receipts/lifecycle.h"
#include "bot/review/receipts/receipts.h"

struct Receipts {
    Store *store;
    Config *config;
    Conversations *conversations;
    Workspaces *workspaces;
    Repos *repos;
    struct BaseRuns *base_runs;
    WorkQueue *scheduling; /* hands the open receipts to the next two, and looks at changed rules */
    WorkQueue *preparing;  /* by receipt */
    WorkQueue *checking;   /* by thread, one receipt to a run, so that threads take turns */
    WorkQueue *reporting;  /* by mirror: commit statuses */
    void (*resume)(void *data, int64_t thread);
    void *resume_data;
    bool has_service;
    WorkQueue *deleting; /* by workspace: those that a check or a crash has left */
};

/* One run of the work on a receipt. */
typedef struct {
    Receipts *receipts;
    const Receipt *receipt;
    Thread *thread;
    ReceiptRecord record; /* borrows from the receipt, and from the next three */
    GStringChunk *texts;
    json_t *lists;
    Notes notes;
    GString *output; /* of what failed */
    Wait wait;
} ReceiptJob;

/* A copy that lasts as long as the job. Accepts NULL. */
static inline const char *receipt_job_keep(ReceiptJob *job, const char *text)
{
    return text ? g_string_chunk_insert(job->texts, text) : NULL;
}

/* receipts.c */
/* Applies the event and stores any change. Call it in the transaction that read the receipt. `changed` may be NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool receipts_apply(Receipts *receipts, Receipt *receipt, const ReceiptEvent *event, bool *changed, GError **error);
/* Deletes a check's workspace, in the background if that does not succeed at once. */
void receipts_delete_workspace(Receipts *receipts, const WorkspaceRef *workspace, Wait wait);

/* statuses.c: the work of `reporting`, and handing it all that is owed. */
double statuses_send_owed(void *data, const WorkItem *item);
bool statuses_schedule_owed(Receipts *receipts, GError **error);

/* turns.c: for one that has just finished. If its turn has stopped waiting and the model can mend it, stores the
 * message that resumes the work. */
bool receipts_resume_late(Receipts *receipts, Receipt *done, GError **error);

/* turns.c: with no service running, nothing else takes up what an interrupted command left. */
void receipts_take_up(Receipts *receipts, const Receipt *receipt);

/* repeat.c: drops an open one, and tells its thread. Call it in the transaction that read the receipt. */
bool receipts_drop_stopped(Receipts *receipts, Receipt *receipt, GError **error);

/* repeat.c: runs again the receipts that were refused a host which the rules now allow. */
bool receipts_repeat_allowed(Receipts *receipts, GError **error);

/* tips.c */
extern const RepoWatcher receipts_watcher;

/* prepare.c: adds who asked, the base and the change to the record. Fails, with why, if the check may not run. */
bool receipt_prepare(ReceiptJob *job, GError **error);
bool receipt_check_allowed(const ReceiptJob *job, GError **error);
/* The text of the check's commands and script, as the default branch has them. */
char *receipt_read_check(const ReceiptJob *job, Source *source);
/* What the receipt's commit changes since it left `from`, which may be NULL. */
Change *receipt_read_change(const ReceiptJob *job, Source *source, const char *from, const char *check, GError **error);

/* check.c: runs the check. Sets `why` if it could not run. */
Outcome receipt_run_check(ReceiptJob *job, GError **why);

/* finish.c: stores the outcome with its post, its history and its cost, all or nothing. A job that was cancelled, or
 * whose receipt was dropped, leaves only its cost. */
bool receipt_finish(ReceiptJob *job, Outcome outcome, const GError *why, GError **error);
