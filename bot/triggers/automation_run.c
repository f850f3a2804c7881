#include "bot/triggers/automation_run.h"

#include "base/error.h"
#include "bot/policy/automation_rights.h"
#include "bot/repos/access.h"
#include "bot/store/history.h"

#define SURFACE "slack"
#define REQUEST_KEY "request"

enum { ASK_S = 15, AUDIENCE_MAX_AGE_S = 30 };

static bool check_channel(Triggers *triggers, const Automation *automation, Cancel *cancel, GError **error)
{
    char *channel = (char *)automation->channel;
    Thread place = {.surface = SURFACE, .address = channel, .channel = channel, .agent = (char *)automation->agent};
    g_auto(Access) access = access_find(triggers->repos, &place, AUDIENCE_MAX_AGE_S, wait_seconds(ASK_S, cancel));
    return !access.refusal || access.uncertain || fail_take(error, &access.refusal);
}

static bool check_repo(Triggers *triggers, const Automation *automation, const char *repo, Wait wait, GError **error)
{
    if (grant_is_whole_owner(repo))
        return true;
    g_autoptr(GError) problem = NULL;
    Grantee grantee = {automation->agent, &automation->scope};
    g_autoptr(Source) source = source_open(triggers->repos, grantee, repo, automation->scope.write, wait, &problem);
    return (source && source_verify(source, wait, &problem)) || error_may_pass(problem) || fail_take(error, &problem);
}

bool automation_admit(Triggers *triggers, const Automation *automation, Cancel *cancel, GError **error)
{
    if (!automation_check_run(triggers->store, triggers->config, automation, error) ||
        !check_channel(triggers, automation, cancel, error))
        return false;
    Wait wait = wait_seconds(ASK_S, cancel);
    for (size_t i = 0; i < json_array_size(automation->scope.repos); i++)
        if (!check_repo(triggers, automation, json_string_value(json_array_get(automation->scope.repos, i)), wait,
                        error))
            return false;
    return true;
}

static Incoming incoming_at(const Automation *automation, const char *address)
{
    return (Incoming){.surface = SURFACE,
                      .address = address,
                      .channel = automation->channel,
                      .agent = automation->agent,
                      .scope = &automation->scope,
                      .key = REQUEST_KEY,
                      .from = principal_named(automation->id, automation->id, NULL)};
}

Thread *automation_open(Triggers *triggers, const Automation *automation, const char *address, const char *link,
                        const char *title, const char *headline, GError **error)
{
    g_autofree char *rights = automation_describe_rights(automation);
    g_autofree char *opening =
        g_strdup_printf("%s\nThis run may %s, and spend $%.2f. Mention me in the thread to join in.", headline, rights,
                        (double)automation->scope.budget_micros / MICROS_PER_USD);
    Incoming incoming = incoming_at(automation, address);
    incoming.link = link;
    incoming.text = title;
    incoming.opening = opening;
    return agent_open_thread(triggers->agent, &incoming, error);
}

bool automation_submit(Triggers *triggers, const Automation *automation, const Thread *thread, const char *request,
                       const json_t *context, GError **error)
{
    g_autoptr(Message) earlier = NULL;
    if (!message_find(triggers->store, thread->id, REQUEST_KEY, &earlier, error) || earlier)
        return earlier != NULL;
    Incoming incoming = incoming_at(automation, thread->address);
    incoming.text = request;
    incoming.context = context;
    g_autoptr(GError) refusal = NULL;
    /* Somebody may have said `stop` already. */
    if (!agent_submit(triggers->agent, &incoming, &refusal) && !error_is(refusal, ERROR_STOPPED))
        return fail_take(error, &refusal);
    automation_record(triggers->store, automation, "start", thread->id, refusal);
    return true;
}

void automation_record(Store *store, const Automation *automation, const char *verb, int64_t thread,
                       const GError *refusal)
{
    g_autofree char *action = g_strjoin(".", automation_words[automation->kind], verb, NULL);
    history_record(store, &(HistoryEntry){thread, automation->id, action, automation->name, .refusal = refusal});
}
