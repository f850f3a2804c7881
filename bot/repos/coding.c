#include "bot/repos/coding.h"

#include "base/confine/confine.h"
#include "base/error.h"
#include "base/json.h"
#include "bot/policy/budgets.h"
#include "bot/repos/access.h"
#include "bot/repos/state.h"
#include "bot/store/checkouts.h"
#include "bot/store/facts.h"
#include "bot/store/overlays.h"
#include "bot/store/usage.h"

#define REQUESTED "sandbox_requested"
#define ENABLED FACT_SANDBOX_ENABLED

static bool has_usable_grant(Repos *repos)
{
    g_autoptr(Rules) rules = rules_get(repos->config);
    for (guint i = 0; i < rules->grants->len; i++)
        if (grant_at(rules->grants, i)->url)
            return true;
    g_autoptr(Forge) forge = rules->grants->len > 0 ? repos_forge(repos, NULL) : NULL;
    return forge != NULL;
}

/* A request counts only until there is an installation, and an On only while there is one. */
static bool read_facts(Repos *repos, const SandboxProbe *probe, CodingFacts *facts, GError **error)
{
    if (probe && probe->problem)
        facts->problem = g_error_copy(probe->problem);
    facts->installed = probe && probe->installation;
    facts->usable_grant = has_usable_grant(repos);
    return (facts->installed || fact_get_switch(repos->store, REQUESTED, &facts->requested, error)) &&
           (!(facts->installed || facts->problem) || fact_get_switch(repos->store, ENABLED, &facts->enabled, error));
}

bool coding_gather(Repos *repos, CodingFacts *facts, Wait wait, GError **error)
{
    g_autoptr(SandboxProbe) probe = workspaces_probe(repos->workspaces, false, wait, &facts->problem);
    return read_facts(repos, probe, facts, error);
}

bool coding_check_on(Repos *repos, Wait wait, GError **error)
{
    g_auto(CodingFacts) facts = {0};
    return coding_gather(repos, &facts, wait, error) &&
           authorize(repos->config, error, ACTION_USE_SANDBOX, .sandbox = &facts);
}

static GStrv list_checkouts(Repos *repos, const WorkspaceRef *workspace, GError **error)
{
    g_autoptr(GPtrArray) rows = checkout_rows(repos->store, workspace->id, error);
    GStrv names = rows ? g_new0(char *, rows->len + 1) : NULL;
    for (guint i = 0; rows && i < rows->len; i++)
        names[i] = g_strdup(((const CheckoutRow *)rows->pdata[i])->repo);
    return names;
}

/* It waits for nothing, and ends no work over what Slack has not said. */
static bool audience_may_keep(Repos *repos, const WorkspaceRef *workspace, GError **error)
{
    g_autoptr(Thread) thread = workspace->thread ? thread_get(repos->store, workspace->thread, NULL) : NULL;
    g_auto(Access) access = access_find(repos, thread, AUDIENCE_KNOWN, wait_seconds(0, NULL));
    return !access.refusal || access.uncertain || fail_take(error, &access.refusal);
}

bool coding_may_keep(Repos *repos, const WorkspaceRef *workspace, GError **error)
{
    g_auto(GStrv) checkouts = list_checkouts(repos, workspace, error);
    return checkouts &&
           authorize(repos->config, error, ACTION_KEEP_WORKSPACE, .agent = workspace->agent,
                     .checkouts = (const char *const *)checkouts) &&
           (!*checkouts || audience_may_keep(repos, workspace, error));
}

static bool admit(Repos *repos, const Context *context, bool reserve, GError **error)
{
    g_auto(CodingFacts) sandbox = {0};
    g_autofree char *month = budget_month(now_ms());
    g_autofree char *edited = NULL;
    g_auto(GStrv) checkouts = list_checkouts(repos, context->workspace, error);
    ThreadFacts thread = {.began_with_sandbox = context->thread->coding};
    if (!checkouts || !access_check(repos, context->thread, context->wait, error) ||
        !coding_gather(repos, &sandbox, context->wait, error) ||
        !overlay_row_find_changed(repos->store, context->thread->id, &edited, error) ||
        !sessions_held_in(repos->store, month, context->thread->id, &thread.has_session, error))
        return false;
    thread.unpushed_edits = edited;
    /* Counting and taking are one transaction, so that racing threads cannot both take the last session. */
    DEFER_FLUSH();
    bool takes_session = reserve && !thread.has_session;
    g_autoptr(Transaction) transaction = takes_session ? store_begin(repos->store, error) : NULL;
    if ((takes_session && !transaction) ||
        !authorize_spending(repos->store, repos->config, error, ACTION_USE_WORKSPACE, .agent = context->agent,
                            .principal = context->principal.id, .checkouts = (const char *const *)checkouts,
                            .sandbox = &sandbox, .thread = &thread))
        return false;
    return !takes_session ||
           (sessions_add(repos->store, month, context->thread->id, error) && store_commit(transaction, error));
}

bool coding_admit(Repos *repos, const Context *context, GError **error)
{
    return admit(repos, context, true, error);
}

bool coding_preview(Repos *repos, const Context *context, GError **error)
{
    return admit(repos, context, false, error);
}

static json_t *describe_probe(const SandboxProbe *probe)
{
    g_autoptr(GError) landlock = NULL;
    return json_pack("{s:o?, s:b, s:o?, s:o?, s:s, s:s?, s:i, s:i}", "landlock_problem",
                     confine_check_landlock(&landlock) ? NULL : error_to_json(landlock), "supported", !probe->problem,
                     "problem", probe->problem ? error_to_json(probe->problem) : NULL, "installation",
                     json_deep_copy(probe->installation), "limits", probe->limits, "watchdog_reason",
                     probe->watchdog_reason, "awake", (int)probe->awake, "queued", (int)probe->queued);
}

json_t *coding_describe(Repos *repos, bool fresh, Wait wait, GError **error)
{
    g_auto(CodingFacts) facts = {0};
    g_autoptr(SandboxProbe) probe = workspaces_probe(repos->workspaces, fresh, wait, error);
    if (!probe || !read_facts(repos, probe, &facts, error))
        return NULL;
    const CodingStatusWords *words = &coding_status_words[coding_status(&facts)];
    json_t *described = describe_probe(probe);
    json_object_update_new(described, json_pack("{s:s, s:s, s:s, s:b, s:b, s:b, s:b}", "status", words->label, "code",
                                                words->code, "next", words->next ?: error_next_step(facts.problem),
                                                "installed", facts.installed, "requested", facts.requested, "enabled",
                                                facts.enabled, "usable_grant", facts.usable_grant));
    return described;
}

bool coding_clear_spent_switches(Repos *repos, Wait wait, GError **error)
{
    g_auto(CodingFacts) facts = {0};
    g_autoptr(Transaction) transaction = NULL;
    g_autoptr(SandboxProbe) probe = workspaces_probe(repos->workspaces, false, wait, error);
    return probe && (transaction = store_begin(repos->store, error)) && read_facts(repos, probe, &facts, error) &&
           fact_set_switch(repos->store, REQUESTED, facts.requested, error) &&
           fact_set_switch(repos->store, ENABLED, facts.enabled, error) && store_commit(transaction, error);
}

bool coding_request(Repos *repos, Wait wait, GError **error)
{
    g_auto(CodingFacts) facts = {0};
    if (!coding_gather(repos, &facts, wait, error))
        return false;
    if (facts.problem)
        return coding_fail_with_status(&facts, error);
    if (facts.installed)
        return fail(error, ERROR_CONFLICT, "the coding sandbox is already installed" NEXT_STEP "%s",
                    coding_status_words[coding_status(&facts)].next);
    return fact_set_switch(repos->store, REQUESTED, true, error);
}

bool coding_cancel(Repos *repos, GError **error)
{
    return coding_disable(repos, error) && fact_set_switch(repos->store, REQUESTED, false, error);
}

bool coding_enable(Repos *repos, bool confirmed_ready, Wait wait, GError **error)
{
    g_auto(CodingFacts) facts = {0};
    if (!coding_gather(repos, &facts, wait, error))
        return false;
    if (facts.problem || !facts.installed)
        return coding_fail_with_status(&facts, error);
    if (!confirmed_ready)
        return fail(
            error, ERROR_INVALID,
            "switching on lets the agent run code from the granted repositories on this machine, and push branches "
            "that may start their CI" NEXT_STEP
            "Confirm that you are ready for that: `thimble sandbox enable --confirm-ready`.");
    if (!facts.usable_grant)
        return fail(error, ERROR_NOT_CONFIGURED, "there is no usable grant" NEXT_STEP "%s",
                    coding_status_words[CODING_SETUP_REQUIRED].next);
    return fact_set_switch(repos->store, REQUESTED, false, error) &&
           fact_set_switch(repos->store, ENABLED, true, error);
}

bool coding_disable(Repos *repos, GError **error)
{
    if (!fact_set_switch(repos->store, ENABLED, false, error))
        return false;
    workspaces_sleep_all(repos->workspaces);
    return true;
}
