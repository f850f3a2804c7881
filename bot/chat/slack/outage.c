#include "bot/chat/slack/outage.h"

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/chat/slack/messages.h"
#include "bot/chat/slack/retry.h"
#include "bot/config/config.h"
#include "bot/conversation/posts.h"
#include "bot/policy/authorize.h"
#include "bot/store/outage.h"
#include "bot/store/slack_outbox.h"

struct OutageNotices {
    Store *store;
    SlackApi *api;
    WorkQueue *queue; /* by a thread's address, or a person's id */
};

bool outage_notices_check(OutageNotices *notices)
{
    if (store_check_writable(notices->store, NULL))
        return false;
    g_auto(GStrv) addresses = slack_threads_at_work(notices->store, NULL);
    for (char **address = addresses; address && *address; address++)
        work_queue_add(notices->queue, *address);
    g_autoptr(Rules) rules = rules_get(notices->api->config);
    for (guint i = 0; i < rules->people->len; i++) {
        const char *person = ((const PersonRules *)rules->people->pdata[i])->id;
        if (g_str_has_prefix(person, SLACK_PERSON) &&
            authorize(notices->api->config, NULL, ACTION_CONFIGURE, .principal = person))
            work_queue_add(notices->queue, person);
    }
    return true;
}

static bool tell(SlackApi *api, const char *whom, const GError *cause, GError **error)
{
    g_autofree char *refusal = post_format_refusal(cause);
    g_autofree char *text =
        g_strconcat(refusal,
                    "\n\nUntil then I can neither work nor stop. I will go on by myself, and answer what "
                    "was sent meanwhile, so there is no need to send it again.",
                    NULL);
    if (g_str_has_prefix(whom, SLACK_PERSON))
        return slack_tell_person(api, whom, text, error);
    SlackThread thread = slack_thread_at(whom);
    g_autofree char *ts =
        slack_post_markdown(api, &thread, &(SlackPart){.key = "outage", .markdown = text}, PRIORITY_URGENT, error);
    return ts != NULL;
}

/* A key stays in the queue, as failing, until the outage is over. That is what keeps it from being told twice. */
static double work(void *data, const WorkItem *item)
{
    OutageNotices *notices = data;
    g_autoptr(GError) cause = NULL;
    bool writable = store_check_writable(notices->store, &cause);
    g_autoptr(GError) error = NULL;
    if (!writable && item->failures == 0 && !tell(notices->api, item->key, cause, &error))
        log_warn("%s could not be told that nothing can be stored: %s", item->key, error->message);
    return writable ? WORK_DONE : WORK_FAILED;
}

OutageNotices *outage_notices_start(Store *store, SlackApi *api, GError **error)
{
    OutageNotices *notices = g_new(OutageNotices, 1);
    *notices = (OutageNotices){store, api, slack_queue_new(api->config, work, notices)};
    if (!work_queue_start(notices->queue, error))
        g_clear_pointer(&notices, outage_notices_stop);
    return notices;
}

void outage_notices_stop(OutageNotices *notices)
{
    if (notices)
        work_queue_free(notices->queue);
    g_free(notices);
}

void outage_notices_add(OutageNotices *notices, const char *address)
{
    work_queue_add(notices->queue, address);
}
