/* What a receipt says that needs no workspace: who asked, whether code may run, and the change, from the mirror. */
#include "bot/policy/authorize.h"
#include "bot/policy/budgets.h"
#include "bot/repos/access.h"
#include "bot/repos/coding.h"
#include "bot/repos/tree.h"
#include "bot/review/receipts/internal.h"
#include "bot/review/receipts/notes.h"
#include "bot/store/messages.h"
#include "bot/store/usage.h"

enum { MAX_SCRIPT = 256 << 10 };

static bool add_requester(ReceiptJob *job, GError **error)
{
    g_autoptr(Message) message = NULL;
    if (!message_of_turn(job->receipts->store, job->receipt->turn, &message, error))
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
    g_autofree char *base = NULL;
    if (!receipt_base_branch(job->receipts->store, job->receipt->id, &base, error))
        return NULL;
    bool is_usable = base && !g_str_equal(base, job->receipt->branch) && source_tip(source, base);
    return receipt_job_keep(job, is_usable ? base : source->default_branch);
}

/* The recipe's own script, which the change cannot alter, may name others that it can. */
static char *read_check_script(const ReceiptJob *job, Source *source)
{
    const char *override = json_get_text(source->grant->recipe, "check", NULL);
    const Tree tree = {.source = source, .commit = (char *)source_tip(source, source->default_branch)};
    g_autoptr(GBytes) script = override ? NULL : tree_read(&tree, ".thimble/check", MAX_SCRIPT, job->wait, NULL);
    return script ? text_from_bytes(g_bytes_get_data(script, NULL), g_bytes_get_size(script))
                  : g_strdup(override ?: "");
}

static bool record_changes(ReceiptJob *job, Source *source, const json_t *answer, GError **error)
{
    Changes changes;
    g_autofree char *script = read_check_script(job, source);
    if (!changes_parse(answer, &changes, error) || !notes_find(&changes, script, &job->notes, error))
        return false;
    ReceiptRecord *record = &job->record;
    record->base = receipt_job_keep(job, changes.base);
    record->files = changes.count;
    record->added = changes.added;
    record->removed = changes.removed;
    record->notes = job->notes;
    record->partial = (size_t)changes.count > json_array_size(changes.files);
    return true;
}

static bool add_changes(ReceiptJob *job, GError **error)
{
    const Receipt *receipt = job->receipt;
    g_autoptr(Source) source =
        source_open(job->receipts->repos, job->thread->agent, receipt->repo, false, job->wait, error);
    const char *base =
        source && source_refresh_again(source, 0, job->wait, error) ? choose_base(job, source, error) : NULL;
    if (!base)
        return false;
    job->record.base_branch = base;
    /* The first branch of an empty repository becomes its default, and has nothing to be compared with. */
    const char *from = g_str_equal(base, receipt->branch) ? NULL : source_tip(source, base);
    json_auto_t *args = json_pack("{s:s*, s:o}", "from", from, "patterns", notes_patterns());
    const Tree tree = {.source = source, .commit = receipt->commit_id};
    json_auto_t *answer = tree_run(&tree, "changes", "", args, NULL, job->wait, error);
    return (answer && record_changes(job, source, answer, error)) || fail_prefix(error, "reading the change");
}

bool receipt_check_allowed(const ReceiptJob *job, GError **error)
{
    Receipts *receipts = job->receipts;
    g_auto(CodingFacts) sandbox = {0};
    ThreadFacts thread = {0};
    return coding_gather(receipts->repos, &sandbox, job->wait, error) &&
           sessions_held_by(receipts->store, job->thread->id, &thread.has_session, error) &&
           authorize_spending(receipts->store, receipts->config, error, ACTION_RUN_RECEIPT, .agent = job->thread->agent,
                              .repo = job->receipt->repo, .principal = job->record.person, .sandbox = &sandbox,
                              .thread = &thread);
}

bool receipt_prepare(ReceiptJob *job, GError **error)
{
    return add_requester(job, error) && access_check(job->receipts->repos, job->thread, job->wait, error) &&
           add_changes(job, error) && receipt_check_allowed(job, error);
}
