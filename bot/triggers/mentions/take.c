/* Deciding what becomes of a new mention. */
#include <string.h>

#include "bot/policy/authorize.h"
#include "bot/store/history.h"
#include "bot/triggers/mentions/text.h"
#include "bot/triggers/mentions/visit.h"

enum { KEPT_DAYS = 30 };

bool mention_record(Triggers *triggers, const Mention *mention, int64_t thread, const GError *refusal, bool tell,
                    GError **error)
{
    g_autofree char *actor = g_strconcat(FORGE_PREFIX, mention->author, NULL);
    json_auto_t *stored = tell ? error_to_json(refusal) : NULL;
    history_record(triggers->store, &(HistoryEntry){thread, actor, "mention", mention->url, .refusal = refusal});
    return !tell || mention_answer_add_refusal(triggers->store, mention->id, stored, error);
}

static bool is_any_of(const char *request, const char *pattern)
{
    return agent_is_instant(request) && g_regex_match_simple(pattern, request, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool check_words(const ForgeRemark *remark, const char *request, MentionTimes times, GError **error)
{
    /* The forge does not say who made an edit, so it must not speak for the author. */
    if (remark->created_s < times.fresh_s || (remark->edited && agent_is_command(request)))
        return fail(error, ERROR_CONFLICT,
                    "that comment has been edited, and an edit asks Thimble for nothing" NEXT_STEP
                    "Write the request in a new comment.");
    /* The other instant commands show or change what is not this repository's. */
    return !agent_is_instant(request) || is_any_of(request, "\\A\\W*(stop|status|help|decline)\\b") ||
           fail(error, ERROR_PERMISSION_DENIED,
                "that command cannot be given on the forge" NEXT_STEP "Give it in Slack, or on the admin page.");
}

typedef struct {
    GError *refusal;
    bool is_recorded, is_told;
} Verdict;

/* A stranger hears nothing, or anyone could make Thimble write. A flood is refused aloud only once in an hour. */
static bool judge(Visit *visit, const ForgeRemark *remark, const char *request, MentionTimes times, Verdict *verdict,
                  GError **error)
{
    g_autoptr(MentionCounts) counts =
        mentions_count(visit->triggers->store, visit->place.mirror, remark->author, error);
    if (!counts)
        return false;
    /* Whoever has reached the limit must still be able to stop what they began. */
    int share = is_any_of(request, "\\A\\W*stop\\b") ? 2 : 1;
    MentionFacts facts = {.in_repo = counts->taken / share, .from_author = counts->taken_from_author / share};
    if (!visit_may_write(visit, remark->author, &facts.may_write, &verdict->refusal) &&
        error_may_pass(verdict->refusal))
        return fail_take(error, &verdict->refusal);
    const Grant *grant = visit->source->grant;
    if (!verdict->refusal && authorize(visit->triggers->config, &verdict->refusal, ACTION_TAKE_MENTION,
                                       .agent = grant->agent, .repo = grant->name, .mention = &facts))
        check_words(remark, request, times, &verdict->refusal);
    if (error_is(verdict->refusal, ERROR_PAUSED))
        return fail_take(error, &verdict->refusal);
    bool is_flood = error_is(verdict->refusal, ERROR_LIMIT_REACHED);
    verdict->is_recorded = counts->refused_to_author < MAX_MENTIONS_OF_AUTHOR;
    verdict->is_told = (facts.may_write || counts->author_is_known) &&
                       counts->refused_to_author < (is_flood || !facts.may_write ? 1 : MAX_MENTIONS_OF_AUTHOR);
    return true;
}

static Mention *store_mention(Visit *visit, const ForgeRemark *remark, const Placing *placing, GError **error)
{
    g_autofree char *key = remark_key(remark), *digest = remark_digest(remark);
    Mention fields = {.agent = placing->agent ?: visit->source->grant->agent,
                      .repo = visit->source->grant->name,
                      .mirror = visit->source->mirror,
                      .is_pull = visit->place.is_pull,
                      .number = visit->place.number,
                      .remark = key,
                      .author = remark->author,
                      .url = remark->url,
                      .discussion = remark->discussion,
                      .digest = digest,
                      .said_s = remark->created_s,
                      .state = placing->address ? MENTION_NEW : MENTION_REFUSED,
                      .surface = placing->surface,
                      .address = placing->address};
    return mention_add(visit->triggers->store, &fields, error);
}

static bool store_refused(Visit *visit, const ForgeRemark *remark, const Verdict *verdict, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(visit->triggers->store, error);
    g_autoptr(Mention) mention = transaction ? store_mention(visit, remark, &(Placing){0}, error) : NULL;
    return mention &&
           (!verdict->is_recorded ||
            mention_record(visit->triggers, mention, 0, verdict->refusal, verdict->is_told, error)) &&
           store_commit(transaction, error);
}

static bool take(Visit *visit, const ForgeRemark *remark, const char *request, MentionTimes times, GPtrArray *earlier,
                 bool *later, GError **error)
{
    Verdict verdict = {0};
    bool judged = judge(visit, remark, request, times, &verdict, error);
    g_autoptr(GError) refusal = verdict.refusal;
    if (!judged || refusal)
        return judged && store_refused(visit, remark, &verdict, error);
    g_auto(Placing) placing = {0};
    if (!placing_choose(visit, earlier, &placing, error))
        return false;
    if ((*later = !placing.address))
        return true;
    g_autoptr(Mention) mention = store_mention(visit, remark, &placing, error);
    if (!mention || !mention_submit(visit, mention, remark, request, earlier, error))
        return false;
    g_ptr_array_add(earlier, g_steal_pointer(&mention));
    return mentions_delete_before(visit->triggers->store, now_ms() - (int64_t)KEPT_DAYS * DAY_MS, error);
}

/* A store that was restored may have forgotten a mention that has its answer. */
static bool is_known(const Visit *visit, const ForgeRemark *remark, const GPtrArray *earlier)
{
    g_autofree char *key = remark_key(remark), *mark = g_strconcat(ANSWER_MARK, key, " ", NULL);
    for (guint i = 0; i < earlier->len; i++)
        if (g_str_equal(((const Mention *)earlier->pdata[i])->remark, key))
            return true;
    return visit_has_mark(visit, mark);
}

/* One that a crash left between being stored and being submitted. */
static bool finish(Visit *visit, const Mention *mention, const GPtrArray *earlier, GError **error)
{
    const ForgeRemark *remark = visit_find(visit, mention->remark);
    g_autofree char *digest = remark ? remark_digest(remark) : NULL;
    g_autofree char *request =
        remark && g_str_equal(digest, mention->digest) ? mention_request(remark->body, visit->login) : NULL;
    bool moved = false;
    return request ? mention_submit(visit, mention, remark, request, earlier, error)
                   : mention_move(visit->triggers->store, mention->id, MENTION_NEW, MENTION_TAKEN, &moved, error) &&
                         mention_recheck(visit, mention, false, error);
}

static int compare_times(const void *a, const void *b)
{
    const ForgeRemark *left = *(ForgeRemark *const *)a, *right = *(ForgeRemark *const *)b;
    return (left->created_s > right->created_s) - (left->created_s < right->created_s);
}

static bool could_be_new(const Visit *visit, const ForgeRemark *remark, MentionTimes times)
{
    return !remark->from_bot && !visit_is_own(visit, remark) && remark->created_s >= times.began_s &&
           (remark->created_s >= times.fresh_s || remark->edited);
}

bool mentions_take(Visit *visit, MentionTimes times, bool *later, GError **error)
{
    g_autoptr(GPtrArray) earlier = mentions_at(visit->triggers->store, visit->place, error);
    for (guint i = 0; earlier && i < earlier->len; i++) {
        const Mention *mention = earlier->pdata[i];
        if ((mention->state == MENTION_NEW && !finish(visit, mention, earlier, error)) ||
            (mention->state == MENTION_TAKEN && !mention_recheck(visit, mention, false, error)))
            return false;
    }
    g_ptr_array_sort(visit->remarks, compare_times);
    for (guint i = 0; earlier && i < visit->remarks->len && !*later; i++) {
        const ForgeRemark *remark = visit->remarks->pdata[i];
        g_autofree char *request =
            could_be_new(visit, remark, times) ? mention_request(remark->body, visit->login) : NULL;
        if (request && !is_known(visit, remark, earlier) &&
            !(wait_check(visit->wait, error) && take(visit, remark, request, times, earlier, later, error)))
            return false;
    }
    return earlier != NULL;
}
