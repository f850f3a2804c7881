#include "admin/housekeeping.h"

#include <inttypes.h>

#include "admin/verify.h"
#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/task.h"
#include "base/text.h"
#include "bot/chat/slack/messages.h"
#include "bot/config/config.h"
#include "bot/config/settings.h"
#include "bot/conversation/posts.h"
#include "bot/policy/authorize.h"
#include "bot/policy/budgets.h"
#include "bot/store/history.h"
#include "bot/store/outage.h"

enum { ROUND_S = 3600, SHORTEST_PAUSE_S = 1, RETRY_S = 60, WARN_PERCENT = 80, FORGET_AT_ONCE = 5000 };

static const struct {
    const char *budget, *what, *setting;
} warnings[] = {
    {"sessions", "coding sessions", "session_cap"},
    {"model_usd", "US dollars of model spend", "model_budget_usd"},
    {"code_min", "minutes of running code", "code_budget_min"},
};

struct Housekeeping {
    Bot *bot;
    Cancel *stop;
    Task *task;
};

static bool message_admin(Bot *bot, const char *person, const char *text, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(SlackApi) api = slack_api_new(bot->config, bot->connections, wait_within(wait, RETRY_S), &cause);
    bool sent = api && slack_tell_person(api, person, text, &cause);
    if (!sent && api && slack_may_retry(cause))
        return fail_take(error, &cause);
    if (!sent)
        log_warn("%s could not be told about a budget: %s", person, cause->message);
    return true;
}

/* Tells the history, then each admin, once for each `key`; what is done is kept so that a retry skips it. */
static bool warn_once(Bot *bot, const char *key, const char *text, Wait wait, GError **error)
{
    json_auto_t *saved = store_fact(bot->store, key, error);
    if (!saved)
        return false;
    json_auto_t *told = json_is_array(saved) ? json_incref(saved) : json_array();
    if (json_is_null(saved)) {
        if (!store_set_fact(bot->store, key, told, error))
            return false;
        history_record(bot->store, &(HistoryEntry){.action = "budget.warning", .subject = text});
    }
    g_autoptr(Rules) rules = rules_get(bot->config);
    for (guint i = 0; i < rules->people->len; i++) {
        const char *person = ((const PersonRules *)rules->people->pdata[i])->id;
        if (json_array_has_text(told, person) || !authorize(bot->config, NULL, ACTION_CONFIGURE, .principal = person))
            continue;
        json_array_append_new(told, json_string(person));
        if (!message_admin(bot, person, text, wait, error) || !store_set_fact(bot->store, key, told, error))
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
        if (!warn_once(bot, key, text, wait, error))
            return false;
    }
    return budgets != NULL;
}

static bool forget_old_history(Bot *bot, Wait wait, GError **error)
{
    int64_t days = setting_number(bot->config, SETTING_history_keep_days);
    for (size_t count = FORGET_AT_ONCE; days > 0 && count == FORGET_AT_ONCE && wait_check(wait, NULL);) {
        json_auto_t *gone =
            store_rows(bot->store, error,
                       "DELETE FROM history WHERE id IN (SELECT id FROM history WHERE at_ms < ? LIMIT ?) RETURNING id",
                       sql_int(now_ms() - days * 86400000), sql_int(FORGET_AT_ONCE));
        if (!gone)
            return false;
        count = json_array_size(gone);
    }
    return true;
}

/* The history could not be written at the time. */
static void record_past_outage(Bot *bot)
{
    int64_t seconds = 0;
    g_autoptr(GError) cause = store_take_past_outage(bot->store, &seconds);
    g_autofree char *lasted = text_duration(seconds);
    if (cause)
        history_record(bot->store, &(HistoryEntry){.action = "store.outage", .subject = lasted, .refusal = cause});
}

static void keep_house(void *data)
{
    Housekeeping *housekeeping = data;
    Bot *bot = housekeeping->bot;
    Wait running = wait_forever(housekeeping->stop);
    while (wait_sleep(SHORTEST_PAUSE_S, running, NULL) && store_await_writable(bot->store, running)) {
        uint64_t seen = conversations_changes(bot->conversations);
        record_past_outage(bot);
        g_autoptr(GError) error = NULL;
        json_auto_t *verification = verification_advance(bot, &error);
        if (verification && forget_old_history(bot, running, &error) && warn_about_budgets(bot, running, &error)) {
            conversations_await(bot->conversations, seen, wait_within(running, ROUND_S));
        } else if (wait_check(running, NULL)) {
            log_warn("housekeeping: %s", error->message);
            wait_sleep(RETRY_S, running, NULL);
        }
    }
}

Housekeeping *housekeeping_start(Bot *bot, GError **error)
{
    Housekeeping *housekeeping = g_new(Housekeeping, 1);
    *housekeeping = (Housekeeping){.bot = bot, .stop = cancel_new()};
    housekeeping->task = task_start(keep_house, housekeeping, error);
    if (!housekeeping->task)
        g_clear_pointer(&housekeeping, housekeeping_stop);
    return housekeeping;
}

void housekeeping_stop(Housekeeping *housekeeping)
{
    cancel_trigger(housekeeping->stop, NULL);
    task_join(housekeeping->task);
    cancel_unref(housekeeping->stop);
    g_free(housekeeping);
}
