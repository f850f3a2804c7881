/* Writing on the forge what a mention is owed, once. */
#include <inttypes.h>

#include "bot/review/pulls/description.h"
#include "bot/store/files.h"
#include "bot/store/history.h"
#include "bot/triggers/mentions/text.h"
#include "bot/triggers/mentions/visit.h"

enum { MAX_ANSWER = 30000, MAX_CHANGE = 50000, SHOWN_DIGITS = 12 };

/* The same for one answer in a store and in its backup, and never the same for two. */
static char *mark_of(const Mention *mention, const MentionAnswer *answer)
{
    g_autofree char *what = answer->key ? g_strdup(answer->key) : json_format(answer->refusal);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, what, -1);
    return g_strdup_printf(ANSWER_MARK "%s %.*s -->", mention->remark, SHOWN_DIGITS, digest);
}

/* As a quotation, which nothing in it can end, so that only Thimble's own lines stand outside one. */
static char *quote_answer(const Visit *visit, const MentionAnswer *answer, GError **error)
{
    g_auto(GStrv) elsewhere = mentions_said_elsewhere(visit->triggers->store, answer->thread, error);
    if (!elsewhere)
        return NULL;
    g_autofree const char **here = g_new0(const char *, visit->remarks->len + 1);
    for (guint i = 0; i < visit->remarks->len; i++)
        here[i] = ((const ForgeRemark *)visit->remarks->pdata[i])->body;
    g_autofree char *bounded = text_head_tail(answer->text, MAX_ANSWER);
    g_autofree char *words = mention_leave_out(bounded, (const char *const *)elsewhere, here);
    g_autofree char *quoted = description_quote(words, forge_url(visit->item.forge));
    return g_strconcat(quoted, answer->record ? "\n\n" : NULL, answer->record, NULL);
}

/* Nobody should have to approve what they cannot see, and a comment takes no attachment. */
static char *ask_for_approval(const Visit *visit, const MentionAnswer *answer, GError **error)
{
    const char *file = json_get_text(json_array_get(answer->files, 0), "id", NULL);
    g_autoptr(GBytes) content = file ? files_read(visit->triggers->store, file, error) : g_bytes_new_static("", 0);
    if (!content)
        return NULL;
    g_autofree char *whole = text_from_bytes(g_bytes_get_data(content, NULL) ?: "", g_bytes_get_size(content));
    g_autofree char *change = text_head_tail(whole, MAX_CHANGE), *block = text_code_block(change);
    return g_strdup_printf("%s\n%s\n\nTo approve it here, write a comment that says `@thimble %s`.", answer->text,
                           file ? block : "", json_get_text(json_array_get(answer->buttons, 0), "command", ""));
}

static char *write_words(const Visit *visit, const MentionAnswer *answer, GError **error)
{
    if (answer->refusal) {
        g_autoptr(GError) refusal = NULL;
        fail_from_json(&refusal, answer->refusal);
        return post_format_refusal(refusal);
    }
    if (g_str_has_prefix(answer->key, POST_RECEIPT))
        return g_strconcat("**" POST_RECEIPT_SEAL "**\n\n", answer->text, NULL);
    return g_str_has_prefix(answer->key, "approve") ? ask_for_approval(visit, answer, error)
                                                    : quote_answer(visit, answer, error);
}

static bool send_answer(Visit *visit, const Mention *mention, const MentionAnswer *answer, const char *mark,
                        GError **error)
{
    g_autofree char *words = write_words(visit, answer, error);
    g_autofree char *body = words ? g_strconcat(mark, "\n", words, NULL) : NULL;
    g_autoptr(GError) cause = NULL;
    if (!body || forge_answer(visit->item, mention->is_pull, mention->discussion, body, visit->wait, &cause))
        return body != NULL;
    /* The line's discussion may be gone, or the line itself. */
    bool has_no_place = *mention->discussion && (error_is(cause, ERROR_NOT_FOUND) || error_is(cause, ERROR_INVALID));
    return has_no_place ? forge_answer(visit->item, mention->is_pull, "", body, visit->wait, error)
                        : fail_take(error, &cause);
}

/* An earlier try may have arrived, so the forge is read first. That may also show that the answer is not wanted. */
static bool deliver(Triggers *triggers, const Mention *mention, const MentionAnswer *answer, bool *was_wanted,
                    Wait wait, GError **error)
{
    g_autoptr(Source) source =
        source_open(triggers->repos, (Grantee){.agent = mention->agent}, mention->repo, true, wait, error);
    if (!source)
        return false;
    if (!source->forge || !g_str_equal(source->mirror, mention->mirror))
        return fail(error, ERROR_CONFLICT,
                    "%s now stands for another repository than the one where this was asked" NEXT_STEP
                    "Ask again there.",
                    mention->repo);
    g_autoptr(Visit) visit = visit_begin(triggers, source, mention->is_pull, mention->number, wait, error);
    g_autofree char *mark = mark_of(mention, answer);
    if (!visit || visit_has_mark(visit, mark))
        return visit != NULL;
    g_autoptr(MentionAnswer) next = NULL;
    if ((mention->state == MENTION_TAKEN && !mention_recheck(visit, mention, true, error)) ||
        !mention_answer_next(triggers->store, mention->id, &next, error))
        return false;
    *was_wanted = next && next->id == answer->id;
    return !*was_wanted || send_answer(visit, mention, answer, mark, error);
}

static bool settle(Triggers *triggers, const Mention *mention, const MentionAnswer *answer, GError **refusal,
                   GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(triggers->store, error);
    if (!transaction)
        return false;
    history_record(triggers->store,
                   &(HistoryEntry){answer->thread, THIMBLE, "mention.answer", mention->url, .refusal = *refusal});
    g_autoptr(Thread) thread = *refusal ? thread_get(triggers->store, answer->thread, NULL) : NULL;
    g_autofree char *key = g_strdup_printf("unanswered-%" PRId64, mention->id);
    if (thread)
        fail_prefix(refusal, "the answer could not be written on the forge");
    return (!thread || post_refusal(triggers->conversations, thread, key, *refusal, error)) &&
           mention_answer_settle(triggers->store, answer->id, error) && store_commit(transaction, error);
}

bool mention_answer(Triggers *triggers, int64_t id, bool *found, Wait wait, GError **error)
{
    g_autoptr(MentionAnswer) answer = NULL;
    if (!mention_answer_next(triggers->store, id, &answer, error))
        return false;
    g_autoptr(Mention) mention = (*found = answer != NULL) ? mention_get(triggers->store, id, error) : NULL;
    if (!mention)
        return !answer;
    bool was_wanted = true;
    g_autoptr(GError) refusal = NULL;
    if (!deliver(triggers, mention, answer, &was_wanted, wait, &refusal) &&
        (error_may_pass(refusal) || error_is(refusal, ERROR_PAUSED) || error_is(refusal, ERROR_BAD_CREDENTIALS) ||
         cancel_is_triggered(wait.cancel)))
        return fail_take(error, &refusal);
    return !was_wanted || settle(triggers, mention, answer, &refusal, error);
}
