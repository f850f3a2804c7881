#include "bot/triggers/mentions/poll.h"

#include "bot/store/history.h"
#include "bot/triggers/mentions/visit.h"

/* The second is well beyond the time that the forge's lists may lag. */
enum { SKEW_WORTH_NOTING_S = 2, FRESH_MARGIN_S = 60 };

typedef struct {
    Triggers *triggers;
    Source *source;
    MentionTimes times;
    Wait wait;
    bool is_unfinished; /* the same changes must be reported again */
    GError *fault;      /* the first that may pass */
} Poll;

static void restart_cursor(ForgeCursor *cursor, int64_t seen_s)
{
    forge_cursor_clear(cursor);
    *cursor = (ForgeCursor){.seen_s = seen_s};
}

/* One issue that cannot be read must not keep Thimble from the others, nor be tried for ever. */
static void note_fault(Poll *poll, int64_t number, GError **fault)
{
    g_autofree char *subject = g_strdup_printf("%s %" G_GINT64_FORMAT, poll->source->grant->name, number);
    if (error_is(*fault, ERROR_TOO_LARGE) || error_is(*fault, ERROR_PERMISSION_DENIED) ||
        error_is(*fault, ERROR_INVALID))
        history_record(poll->triggers->store, &(HistoryEntry){0, THIMBLE, "mention.poll", subject, .refusal = *fault});
    else if (!poll->fault)
        poll->fault = g_steal_pointer(fault);
}

static bool visit_changed(Poll *poll, const ForgeActivity *activity, GError **error)
{
    MentionPlace place = {poll->source->mirror, activity->is_pull, activity->number};
    g_autoptr(GPtrArray) earlier = mentions_at(poll->triggers->store, place, error);
    if (!earlier || (!activity->may_mention && earlier->len == 0))
        return earlier != NULL;
    g_autoptr(Visit) visit = visit_begin(poll->triggers, poll->source, place.is_pull, place.number, poll->wait, error);
    bool later = false;
    bool taken = visit && mentions_take(visit, poll->times, &later, error);
    poll->is_unfinished |= later;
    return taken;
}

/* No list shows that a comment is gone, or that someone has lost their rights. */
static bool recheck_work(Poll *poll, bool *has_work, GError **error)
{
    g_autoptr(GPtrArray) at_work = mentions_at_work(poll->triggers->store, poll->source->mirror, error);
    g_autoptr(Visit) visit = NULL;
    for (guint i = 0; at_work && i < at_work->len; i++) {
        const Mention *mention = at_work->pdata[i];
        *has_work = true;
        if (visit && (visit->place.number != mention->number || visit->place.is_pull != mention->is_pull))
            g_clear_pointer(&visit, visit_free);
        visit =
            visit ?: visit_begin(poll->triggers, poll->source, mention->is_pull, mention->number, poll->wait, error);
        if (!visit || !mention_recheck(visit, mention, true, error))
            return false;
    }
    return at_work != NULL;
}

/* A watch begins by this machine's clock, and is put on the forge's once that is known. */
static GPtrArray *read_activity(Poll *poll, const char *repo, MentionWatch *watch, ForgeCursor *cursor, GError **error)
{
    const Source *source = poll->source;
    ForgeRepo name = {source->full_name ?: source->grant->name, source->forge_repo.id};
    bool is_first = !cursor->seen_s && !watch->seen_s;
    int64_t before_s = now_ms() / 1000, began_s = watch->began_s;
    cursor->seen_s = cursor->seen_s ?: watch->seen_s ?: began_s;
    poll->times = (MentionTimes){began_s, MAX(began_s, cursor->seen_s - FRESH_MARGIN_S)};
    g_autoptr(GPtrArray) activity = forge_activity(source->forge, name, cursor, poll->wait, error);
    int64_t skew_s = cursor->seen_s - CLAMP(cursor->seen_s, before_s, now_ms() / 1000);
    if (!activity || !is_first || ABS(skew_s) <= SKEW_WORTH_NOTING_S)
        return g_steal_pointer(&activity);
    *watch = (MentionWatch){began_s + skew_s - 1, began_s + skew_s - 1};
    restart_cursor(cursor, 0);
    return mention_watch_update(poll->triggers->store, repo, began_s, watch, error)
               ? read_activity(poll, repo, watch, cursor, error)
               : NULL;
}

bool mentions_poll(Triggers *triggers, const char *agent, const char *repo, ForgeCursor *cursor, bool *had_news,
                   Wait wait, GError **error)
{
    g_autoptr(MentionWatch) watch = NULL;
    g_autoptr(Source) source = source_open(triggers->repos, (Grantee){.agent = agent}, repo, true, wait, error);
    if (!source || !mention_watch_get(triggers->store, repo, &watch, error))
        return false;
    if (!watch || !source->forge)
        return true;
    if (forge_is_short_of_requests(source->forge, source->forge_repo))
        return fail(error, ERROR_RATE_LIMITED,
                    "the forge's rate limit is nearly used up" NEXT_STEP "Mentions are read once it has been renewed.");
    Poll poll = {triggers, source, .wait = wait};
    int64_t seen_s = cursor->seen_s;
    g_autoptr(GPtrArray) activity = read_activity(&poll, repo, watch, cursor, &poll.fault);
    for (guint i = activity ? activity->len : 0; i-- > 0;) {
        g_autoptr(GError) fault = NULL;
        if (!visit_changed(&poll, activity->pdata[i], &fault))
            note_fault(&poll, ((const ForgeActivity *)activity->pdata[i])->number, &fault);
    }
    *had_news = activity && activity->len > 0;
    if (poll.fault || poll.is_unfinished)
        restart_cursor(cursor, seen_s);
    else if (*had_news && !mention_watch_update(triggers->store, repo, watch->began_s,
                                                &(MentionWatch){watch->began_s, cursor->seen_s}, error))
        return false;
    return poll.fault ? fail_take(error, &poll.fault) : recheck_work(&poll, had_news, error);
}
