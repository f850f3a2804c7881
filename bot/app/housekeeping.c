#include "bot/app/housekeeping.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "base/work_queue.h"
#include "bot/app/retention.h"
#include "bot/chat/slack/messages.h"
#include "bot/config/config.h"
#include "bot/config/settings.h"
#include "bot/conversation/posts.h"
#include "bot/policy/authorize.h"
#include "bot/policy/budgets.h"
#include "bot/repos/expiry.h"
#include "bot/repos/repos.h"
#include "bot/store/facts.h"
#include "bot/store/history.h"
#include "bot/store/outage.h"
#include "bot/triggers/verify.h"

#define TOKEN_JOB "warning about the forge's token"

enum { HOUR_S = 3600, PAUSE_S = 1, RETRY_S = 60, WARN_PERCENT = 80 };

static const struct {
    const char *budget, *what, *setting;
} warnings[] = {
    {"sessions", "coding sessions", "session_cap"},
    {"model_usd", "US dollars of model spend", "model_budget_usd"},
    {"code_min", "minutes of running code", "code_budget_min"},
};

struct Housekeeping {
    WorkQueue *queue;
};

static bool message_admin(Bot *bot, const char *person, const char *text, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(SlackApi) api = slack_api_new(bot->config, bot->connections, wait_within(wait, RETRY_S), &cause);
    bool sent = api && slack_tell_person(api, person, text, &cause);
    if (!sent && api && slack_may_retry(cause))
        return fail_take(error, &cause);
    if (!sent)
        log_warn("%s could not be warned: %s", person, cause->message);
    return true;
}

/* Tells the history, then each admin, once for each `key`; what is done is kept so that a retry skips it. */
static bool warn_once(Bot *bot, const char *action, const char *key, const char *text, Wait wait, GError **error)
{
    json_auto_t *told = NULL;
    if (!fact_get_document(bot->store, key, &told, error))
        return false;
    if (!told) {
        told = json_array();
        if (!fact_set_document(bot->store, key, told, error))
            return false;
        history_record(bot->store, &(HistoryEntry){.action = action, .subject = text});
    }
    g_autoptr(Rules) rules = rules_get(bot->config);
    for (guint i = 0; i < rules->people->len; i++) {
        const char *person = ((const PersonRules *)rules->people->pdata[i])->id;
        if (json_array_has_text(told, person) || !authorize(bot->config, NULL, ACTION_CONFIGURE, .principal = person))
            continue;
        json_array_append_new(told, json_string(person));
        if (!message_admin(bot, person, text, wait, error) || !fact_set_document(bot->store, key, told, error))
            return false;
    }
    return true;
}

static bool warn_about_budgets(Bot *bot, Wait wait, GError **error)
{
    json_auto_t *budgets = budgets_describe(bot->store, bot->config, now_ms(), error);
    for (size_t i = 0; budgets && i < G_N_ELEMENTS(warnings); i++) {
        const json_t *budget = json_object_get(budgets, warnings[i].budget);
        double used = json_number_value(json_object_get(budget, "used"));
        int64_t limit = json_get_int(budget, "limit", 0);
        if (limit == 0 || used * 100 < (double)limit * WARN_PERCENT)
            continue;
        g_autofree char *key =
            g_strdup_printf("warned %s %s %" PRId64, json_get_text(budgets, "month", ""), warnings[i].budget, limit);
        g_autofree char *text =
            g_strdup_printf("Thimble has used %.0f%% of this month's %" PRId64 " %s. To raise the limit: "
                            "`thimble config set %s N`.",
                            used * 100 / (double)limit, limit, warnings[i].what, warnings[i].setting);
        if (!warn_once(bot, "budget.warning", key, text, wait, error))
            return false;
    }
    return budgets != NULL;
}

/* A token that is refused has its own refusal, wherever it is used. */
static bool warn_about_token(Bot *bot, Wait wait, GError **error)
{
    g_autoptr(Secret) token = connection_get(bot->connections, "THIMBLE_FORGE_TOKEN");
    g_autoptr(Forge) forge = token ? repos_forge(bot->repos, NULL) : NULL;
    g_auto(Expiry) expiry = {0};
    g_autoptr(GError) cause = NULL;
    if (forge && !expiry_read(forge, &expiry, wait_within(wait, RETRY_S), &cause) && error_may_pass(cause))
        return fail_take(error, &cause);
    g_autofree char *key = g_strdup_printf("warned token %" PRId64 " %d", expiry.expires_s, expiry.within_days);
    return !expiry.within_days || warn_once(bot, "token.warning", key, expiry.text, wait, error);
}

static bool delete_old_history(Bot *bot, Wait wait, GError **error)
{
    int64_t days = setting_number(bot->config, SETTING_history_keep_days);
    for (bool more = days > 0; more;)
        if (!history_delete_before(bot->store, now_ms() - days * DAY_MS, &more, error) ||
            (more && !wait_sleep(DELETE_PAUSE_S, wait, error)))
            return false;
    return true;
}

/* The history could not be written at the time. */
static bool record_past_outage(Bot *bot, Wait wait G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    int64_t seconds = 0;
    g_autoptr(GError) cause = store_take_past_outage(bot->store, &seconds);
    g_autofree char *lasted = text_duration(seconds);
    if (cause)
        history_record(bot->store, &(HistoryEntry){.action = "store.outage", .subject = lasted, .refusal = cause});
    return true;
}

static bool advance_verification(Bot *bot, Wait wait G_GNUC_UNUSED, GError **error)
{
    json_auto_t *verification = verification_advance(bot->triggers, error);
    return verification != NULL;
}

/* Each also runs at the start, and after a change of the rules. */
static const struct {
    const char *name;
    bool (*run)(Bot *bot, Wait wait, GError **error);
    double every_s;
    bool follows_conversations;
} jobs[] = {
    {"recording an outage", record_past_outage, HOUR_S, true},
    {"moving a verification on", advance_verification, HOUR_S, true},
    {"warning about budgets", warn_about_budgets, HOUR_S, true},
    {TOKEN_JOB, warn_about_token, HOUR_S, false},
    {"deleting old history", delete_old_history, HOUR_S, true},
    /* Seldom, since a round that deletes anything then reads the whole store. */
    {"deleting old threads", retention_delete_old_threads, 6 * HOUR_S, false},
};

static double run_job(void *data, const WorkItem *item)
{
    Bot *bot = data;
    size_t index = 0;
    while (!g_str_equal(jobs[index].name, item->key))
        index++;
    if (!store_check_writable(bot->store, NULL))
        return PAUSE_S;
    g_autoptr(GError) error = NULL;
    if (jobs[index].run(bot, wait_forever(item->cancel), &error))
        return jobs[index].every_s;
    if (!cancel_is_triggered(item->cancel))
        log_warn("%s: %s", item->key, error->message);
    return WORK_FAILED;
}

/* The pause lets one run serve a burst of changes. */
static void on_conversation_change(void *queue, int64_t thread G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
        if (jobs[i].follows_conversations)
            work_queue_add_after(queue, jobs[i].name, PAUSE_S);
}

static void schedule_all(void *queue)
{
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
        work_queue_add_after(queue, jobs[i].name, PAUSE_S);
}

Housekeeping *housekeeping_new(Bot *bot)
{
    Housekeeping *housekeeping = g_new(Housekeeping, 1);
    housekeeping->queue = work_queue_new(&(WorkQueueOptions){.work = run_job, .data = bot});
    rules_watch(bot->config, schedule_all, housekeeping->queue);
    conversations_watch(bot->conversations, on_conversation_change, housekeeping->queue);
    return housekeeping;
}

void housekeeping_free(Housekeeping *housekeeping)
{
    work_queue_free(housekeeping->queue);
    g_free(housekeeping);
}

bool housekeeping_start(Housekeeping *housekeeping, GError **error)
{
    schedule_all(housekeeping->queue);
    /* At once, so that its one request is over before the first thread's begin. */
    work_queue_add(housekeeping->queue, TOKEN_JOB);
    return work_queue_start(housekeeping->queue, error);
}

void housekeeping_stop(Housekeeping *housekeeping)
{
    work_queue_stop(housekeeping->queue, NULL);
}

void housekeeping_run_soon(Housekeeping *housekeeping)
{
    schedule_all(housekeeping->queue);
}
