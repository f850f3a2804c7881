#include "bot/chat/slack/refusal.h"

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/chat/slack/messages.h"
#include "bot/conversation/posts.h"
#include "bot/store/history.h"

static char *key_of(const Refusal *refusal)
{
    return g_strdup_printf("refusal-%s-%s", refusal->ts, refusal->subject);
}

bool refusal_find(SlackApi *api, const Refusal *refusal, Priority priority, bool *posted, GError **error)
{
    SlackThread thread = slack_thread_at(refusal->address);
    g_autofree char *key = key_of(refusal);
    g_autofree char *ts = NULL;
    bool searched = slack_find_post(api, &thread, key, refusal->received_ms, priority, &ts, error);
    *posted = ts != NULL;
    return searched;
}

static void record(Store *store, const Refusal *refusal)
{
    g_autoptr(Thread) thread = thread_find(store, SLACK_SURFACE, refusal->address, NULL);
    g_autofree char *person = g_strconcat(SLACK_PERSON, refusal->user, NULL);
    json_auto_t *detail = json_pack("{ss ss}", "address", refusal->address, "ts", refusal->ts);
    history_record(store, &(HistoryEntry){.thread = thread ? thread->id : 0,
                                          .actor = person,
                                          .action = "slack.receive",
                                          .subject = refusal->subject,
                                          .detail = detail,
                                          .refusal = refusal->reason});
}

bool refusal_post(SlackApi *api, const Refusal *refusal, Priority priority, GError **error)
{
    SlackThread thread = slack_thread_at(refusal->address);
    g_autofree char *key = key_of(refusal);
    thread.person = refusal->user;
    g_autofree char *text = post_format_refusal(refusal->reason);
    g_autoptr(GError) problem = NULL;
    g_autofree char *ts =
        slack_post_markdown(api, &thread, &(SlackPart){.key = key, .markdown = text}, priority, &problem);
    if (!ts && slack_may_retry(problem))
        return fail_take(error, &problem);
    if (!ts)
        log_warn("Slack's thread %s could not be told of a refusal: %s", refusal->address, problem->message);
    return true;
}

bool refusal_give(SlackApi *api, Store *store, const Refusal *refusal, bool posted, Priority priority, GError **error)
{
    if (!posted && !refusal_post(api, refusal, priority, error))
        return false;
    record(store, refusal);
    return true;
}
