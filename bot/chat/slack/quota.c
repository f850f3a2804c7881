#include "bot/chat/slack/quota.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "bot/chat/slack/messages.h"
#include "bot/chat/slack/refusal.h"
#include "bot/chat/slack/retry.h"
#include "bot/config/settings.h"

/* However low the limit, a person can stop all their threads. */
enum { MINUTE_MS = 60000, MIN_STOPS_PER_MIN = 60, PAUSES_BETWEEN_NOTICES = 2 };

struct Quotas {
    Store *store;
    SlackApi *api;
    WorkQueue *notices; /* by user */
    int64_t started_ms;
};

bool quota_has_room(const int64_t *times_ms, size_t count, int64_t at_ms, size_t limit)
{
    for (size_t first = 0; first + limit <= count; first++)
        if (MAX(times_ms[first + limit - 1], at_ms) - MIN(times_ms[first], at_ms) < MINUTE_MS)
            return false;
    return true;
}

/* A flood must not use up the rate limits that everybody shares. So one person's notices go one at a time, with a
 * pause, and behind all answers; and one notice covers all that its thread has dropped meanwhile. */
static double notice_pause(const Quotas *quotas)
{
    return PAUSES_BETWEEN_NOTICES * retry_pause(quotas->api->config, 1);
}

static bool give_notice(Quotas *quotas, const WorkItem *item, const OwedNotice *notice, GError **error)
{
    g_autofree char *dropped = notice->count == 1 ? g_strdup("your last message or click here was")
                                                  : g_strdup_printf("%" PRId64 " of them here were", notice->count);
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_RATE_LIMITED,
         "you have sent more than %" PRId64 " messages in a minute (slack_messages_per_min), so %s dropped" NEXT_STEP
         "Wait a minute, then send it again. Until then only `stop` is answered.",
         setting_number(quotas->api->config, SETTING_slack_messages_per_min), dropped);
    Refusal refusal = {notice->address, item->key, notice->ts, notice->received_ms, "message", reason};
    bool tried = item->failures > 0 || notice->received_ms < quotas->started_ms;
    bool posted = false;
    g_autoptr(GError) problem = NULL;
    if (tried && !refusal_find(quotas->api, &refusal, PRIORITY_SPARE, &posted, &problem) &&
        item->failures < PATIENT_TRIES)
        return fail_take(error, &problem);
    /* A notice from an earlier attempt may be older than all events but the first. */
    return refusal_give(quotas->api, quotas->store, &refusal, posted, PRIORITY_SPARE, error) &&
           slack_events_notice_given(quotas->store, item->key, notice->address,
                                     posted ? notice->first_id : notice->last_id, error);
}

static double give_next_notice(void *data, const WorkItem *item)
{
    Quotas *quotas = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(OwedNotice) notice = NULL;
    if (slack_events_owed_notice(quotas->store, item->key, &notice, &error) &&
        (!notice || give_notice(quotas, item, notice, &error)))
        return notice ? notice_pause(quotas) : WORK_DONE;
    if (wait_check(quotas->api->wait, NULL))
        log_warn("telling %s of slack_messages_per_min has to wait: %s", item->key, error->message);
    return WORK_FAILED;
}

/* By Slack's clock, so that what a person said during an outage does not count as one burst. */
static bool check_room(Store *store, const SlackEventRow *event, Quota quota, int64_t limit, bool *room, GError **error)
{
    int64_t at_ms = slack_ts_us(event->ts) / 1000;
    g_autofree char *from = slack_ts_at(at_ms - MINUTE_MS);
    g_autofree char *to = slack_ts_at(at_ms + MINUTE_MS);
    g_autoptr(GArray) times = slack_events_quota_times(store, event->user, quota, from, to, error);
    *room = times && quota_has_room((const int64_t *)(void *)times->data, times->len, at_ms, (size_t)limit);
    return times != NULL;
}

bool quotas_admit(Quotas *quotas, const SlackEventRow *event, Quota quota, const char *address, Verdict if_over,
                  bool *admitted, GError **error)
{
    Store *store = quotas->store;
    int64_t limit = setting_number(quotas->api->config, SETTING_slack_messages_per_min);
    *admitted = limit == 0 || event->counted;
    if (*admitted)
        return true;
    /* A flood's flushes would delay the acknowledgements. If this is undone, the event is judged again by its ts. */
    DEFER_FLUSH();
    /* One transaction, or the events of a burst would all see the same room. */
    g_autoptr(Transaction) transaction = store_begin(store, error);
    if (!transaction ||
        !check_room(store, event, quota, quota == QUOTA_STOP ? MAX(limit, MIN_STOPS_PER_MIN) : limit, admitted,
                    error) ||
        !(*admitted ? slack_events_use_quota(store, event->id, quota, error)
                    : slack_events_drop_over_quota(store, event->id, if_over, address, error)) ||
        !store_commit(transaction, error))
        return false;
    if (!*admitted)
        work_queue_add_after(quotas->notices, event->user, notice_pause(quotas));
    return true;
}

Quotas *quotas_start(Store *store, SlackApi *api, GError **error)
{
    g_autoptr(Quotas) quotas = g_new(Quotas, 1);
    *quotas = (Quotas){store, api, slack_queue_new(api->config, give_next_notice, quotas), now_ms()};
    g_auto(GStrv) users = slack_events_users_owed_notice(store, error);
    for (char **user = users; user && *user; user++)
        work_queue_add(quotas->notices, *user);
    return users && work_queue_start(quotas->notices, error) ? g_steal_pointer(&quotas) : NULL;
}

void quotas_stop(Quotas *quotas)
{
    if (quotas)
        work_queue_free(quotas->notices);
    g_free(quotas);
}
