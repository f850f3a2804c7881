/* What a receipt says that needs no workspace: who asked, whether code may run, and the change, from the mirror. */
#include "bot/policy/authorize.h"
#include "bot/policy/budgets.h"
#include "bot/repos/coding.h"
#include "bot/repos/tree.h"
#include "bot/review/receipts/internal.h"
#include "bot/review/receipts/notes.h"
#include "bot/store/usage.h"

enum { MAX_SCRIPT = 256 << 10 };

static bool add_asker(Receipt *receipt, GError **error)
{
    json_auto_t *message = store_row(receipt->receipts->store, error,
                                     "SELECT person, coalesce(nullif(name, ''), person) AS asker FROM turns"
                                     " JOIN messages ON messages.id = message WHERE turns.id = ?",
                                     sql_int(json_get_int(receipt->row, "turn", 0)));
    json_object_update(receipt->record, message);
    json_object_set_new(receipt->record, "link", json_text(receipt->thread->link));
    return message != NULL;
}

static const char *choose_base(const Receipt *receipt, const Source *source, const json_t *row)
{
    const char *base = json_get_text(row, "base", receipt->branch);
    return !g_str_equal(base, receipt->branch) && source_tip(source, base) ? base : source->default_branch;
}

/* The recipe's own script, which the change cannot alter, may name others that it can. */
static char *read_check_script(const Receipt *receipt, Source *source)
{
    const char *override = json_get_text(source->grant->recipe, "check", NULL);
    const Tree tree = {.source = source, .commit = (char *)source_tip(source, source->default_branch)};
    g_autoptr(GBytes) script = override ? NULL : tree_read(&tree, ".thimble/check", MAX_SCRIPT, receipt->wait, NULL);
    return script ? text_from_bytes(g_bytes_get_data(script, NULL), g_bytes_get_size(script))
                  : g_strdup(override ?: "");
}

static bool add_change(Receipt *receipt, GError **error)
{
    g_autoptr(Source) source =
        source_open(receipt->receipts->repos, receipt->thread->agent, receipt->repo, false, receipt->wait, error);
    if (!source || !source_refresh_again(source, 0, receipt->wait, error))
        return false;
    json_auto_t *row =
        store_row(receipt->receipts->store, error,
                  "SELECT coalesce((SELECT base FROM pulls WHERE mirror = ?2 AND branch = ?3"
                  " ORDER BY id DESC), base) AS base FROM checkouts WHERE workspace = ?1 AND mirror = ?2",
                  sql_int(receipt->thread->workspace.id), sql_text(source->mirror), sql_text(receipt->branch));
    if (!row)
        return false;
    const char *base = choose_base(receipt, source, row);
    /* The first branch of an empty repository becomes its default, and has nothing to be compared with. */
    const char *from = g_str_equal(base, receipt->branch) ? NULL : source_tip(source, base);
    json_auto_t *args = json_pack("{s:s*, s:o}", "from", from, "patterns", notes_patterns());
    const Tree tree = {.source = source, .commit = (char *)receipt->commit};
    json_auto_t *change = tree_run(&tree, "changes", "", args, NULL, receipt->wait, error);
    if (!change)
        return fail_prefix(error, "reading the change");

    const char *base_commit = json_get_text(change, "base", NULL);
    g_autofree char *script = read_check_script(receipt, source);
    json_object_update_new(receipt->record,
                           json_pack("{s:s*, s:s, s:I, s:I, s:I, s:o}", "base",
                                     repo_is_object_id(base_commit) ? base_commit : NULL, "base_branch", base, "files",
                                     (json_int_t)json_get_int(change, "count", 0), "added",
                                     (json_int_t)json_get_int(change, "added", 0), "removed",
                                     (json_int_t)json_get_int(change, "removed", 0), "notes",
                                     notes_find(json_object_get(change, "files"), script)));
    if ((size_t)json_get_int(change, "count", 0) > json_array_size(json_object_get(change, "files")))
        json_object_set_new(receipt->record, "partial", json_true());
    return true;
}

bool survey_admit(const Receipt *receipt, GError **error)
{
    Receipts *receipts = receipt->receipts;
    g_auto(CodingFacts) sandbox = {0};
    ThreadFacts thread = {0};
    return coding_gather(receipts->repos, &sandbox, receipt->wait, error) &&
           sessions_held_by(receipts->store, receipt->thread->id, &thread.has_session, error) &&
           authorize_spending(receipts->store, receipts->config, error, ACTION_RUN_RECEIPT,
                              .agent = receipt->thread->agent, .repo = receipt->repo,
                              .principal = json_get_text(receipt->record, "person", NULL), .sandbox = &sandbox,
                              .thread = &thread);
}

bool survey_receipt(Receipt *receipt, GError **error)
{
    return add_asker(receipt, error) && add_change(receipt, error) && survey_admit(receipt, error);
}
