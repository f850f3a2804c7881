#include "bot/repos/proposed_note.h"

#include <inttypes.h>

#include "bot/conversation/proposals.h"
#include "bot/policy/authorize.h"
#include "bot/repos/access.h"
#include "bot/store/history.h"
#include "bot/store/thread_reads.h"
#include "bot/store/usage_counts.h"

#define KIND "remember"

/* Sets `*same` to the number of a note with this text, or to 0 if there is none and there is room for one. */
static bool find_place(const Source *source, const char *agent, const char *text, int64_t *same, GError **error)
{
    g_autoptr(GPtrArray) notes = memory_notes(source, agent, error);
    *same = 0;
    for (guint i = 0; notes && i < notes->len; i++)
        if (g_str_equal(((const Note *)notes->pdata[i])->text, text))
            *same = ((const Note *)notes->pdata[i])->id;
    return notes &&
           (*same || notes->len < MEMORY_MAX_NOTES ||
            fail(error, ERROR_LIMIT_REACHED,
                 "the memory of %s is full, with %d notes, so this one is not saved" NEXT_STEP
                 "An admin can delete a note on the repository's page, or with `thimble memory remove NUMBER`.",
                 source->grant->name, MEMORY_MAX_NOTES));
}

static bool find_other_reads(const Source *source, const Thread *thread, bool *found, GError **error)
{
    g_autoptr(GPtrArray) reads = thread_reads_list(source->repos->store, thread->id, error);
    for (guint i = 0; reads && i < reads->len; i++)
        *found |= !source_is_mirror(source, ((const ThreadRead *)reads->pdata[i])->mirror);
    return reads != NULL;
}

static char *describe(const char *repo, const char *text, const char *private_repo)
{
    g_autofree char *block = text_code_block(text);
    g_autofree char *caution =
        private_repo ? g_strdup_printf(
                           "\n%s is public, and this thread has read %s, which is not. So only an admin can save this.",
                           repo, private_repo)
                     : NULL;
    return g_strdup_printf(
        "**A proposed note on %s.** If it is saved, I am shown it in later threads about this repository.\n%s%s", repo,
        block, caution ?: "");
}

bool note_propose(Source *source, const Context *context, const char *typed, const char *key, GError **error)
{
    const char *repo = source->grant->name;
    g_autofree char *text = memory_clean_note(typed, source->grant->variables, error), *private_repo = NULL;
    int64_t same = 0;
    bool has_read_others = false;
    if (!text || !find_place(source, context->agent, text, &same, error))
        return false;
    if (same)
        return fail(error, ERROR_CONFLICT, "that is already note %" PRId64 " on %s" NEXT_STEP "Nothing needs saving.",
                    same, repo);
    if (!find_other_reads(source, context->thread, &has_read_others, error) ||
        !access_find_disclosure(source, context->thread, &private_repo, context->wait, error))
        return false;
    const char *commit = memory_find_commit(source, context->wait);
    /* A repository that is private today may be made public. */
    json_auto_t *content =
        json_pack("{s:s, s:s, s:s*, s:s, s:b, s:b}", "repo", repo, "mirror", source->mirror, "commit", commit, "text",
                  text, "needs_admin", private_repo != NULL, "only_if_private", has_read_others && !source->is_public);
    g_autofree char *shown = describe(repo, text, private_repo);
    const ProposalOffer offer = {KIND, key, content, shown, .label = private_repo ? "Save note (admins)" : "Save note"};
    g_autofree char *id =
        proposal_offer(source->repos->conversations, source->repos->store, context->thread, &offer, error);
    return id != NULL;
}

/* The note borrows from the row. */
static bool parse(const ProposalRow *row, Note *note, bool *needs_admin, GError **error)
{
    int is_for_admin = 0, only_if_private = 0;
    if (json_unpack(row->content, "{s:s, s:s, s?s, s:s, s:b, s:b}", "repo", &note->repo, "mirror", &note->mirror,
                    "commit", &note->commit_id, "text", &note->text, "needs_admin", &is_for_admin, "only_if_private",
                    &only_if_private) != 0)
        return fail(error, ERROR_FAILED, "the stored proposal is damaged" NEXT_STEP "Ask me to propose it again.");
    *needs_admin = is_for_admin;
    note->only_if_private = only_if_private;
    return true;
}

static bool post_saved(const Source *source, const Thread *thread, const char *key, int64_t number, GError **error)
{
    g_autofree char *command = g_strdup_printf("!promote %" PRId64, number);
    bool can_promote = source->forge && source->grant->write;
    g_autofree char *offer =
        g_strdup_printf(" If everyone who works there should know it, `%s` offers it for AGENTS.md.", command);
    g_autofree char *text =
        g_strdup_printf("Saved as note %" PRId64 " on %s.%s", number, source->grant->name, can_promote ? offer : "");
    json_auto_t *buttons =
        can_promote ? json_pack("[{s:s, s:s}]", "label", "Offer for AGENTS.md", "command", command) : NULL;
    return post_add(source->repos->conversations, thread, &(Post){.key = key, .text = text, .buttons = buttons}, error);
}

/* In one transaction, so that two clicks cannot both take the last place. */
static bool save(const Source *source, const Thread *thread, const Message *message, const char *id, Note *note,
                 GError **error)
{
    Store *store = source->repos->store;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    g_autoptr(ProposalRow) claimed = transaction ? proposal_claim(store, message, KIND, id, error) : NULL;
    if (!claimed || !find_place(source, note->agent, note->text, &note->id, error))
        return false;
    if (!note->id) {
        if (!note_insert(store, note, error) || !usage_counts_add(store, (UsageCounts){.notes_saved = 1}, error))
            return false;
        g_autofree char *subject = g_strdup_printf("%" PRId64 " %s", note->id, note->repo);
        history_record(store, &(HistoryEntry){thread->id, note->saved_by, "memory.save", .subject = subject});
    }
    g_autofree char *key = g_strconcat("saved-", claimed->id, NULL);
    return post_saved(source, thread, key, note->id, error) && store_commit(transaction, error);
}

bool note_save_proposed(Repos *repos, const Context *context, const Message *message, const char *id, GError **error)
{
    Note note = {.agent = (char *)context->agent, .saved_by = message->person};
    bool needs_admin = false;
    g_autoptr(ProposalRow) row = proposal_find(repos->store, message->thread, KIND, id, error);
    if (!row)
        return fail_next_step(error,
                              "Use the button on the proposal. For a new note, ask me in plain words to remember it.");
    if (!parse(row, &note, &needs_admin, error) ||
        !authorize(repos->config, error, ACTION_SAVE_NOTE, .principal = message->person, .agent = context->agent) ||
        (needs_admin && !authorize(repos->config, error, ACTION_APPROVE_PUBLIC, .principal = message->person)))
        return false;
    g_autoptr(Source) source = memory_open(repos, context, note.repo, false, error);
    if (source && !source_is_mirror(source, note.mirror))
        return fail(error, ERROR_CONFLICT,
                    "the name %s has passed to another repository since this note was proposed" NEXT_STEP
                    "Start a new thread, and ask me to propose it again.",
                    note.repo);
    return source && save(source, context->thread, message, id, &note, error);
}
