#include "bot/repos/coding.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/repos/repos.h"
#include "bot/repos/state.h"
#include "bot/store/store.h"

#define REQUESTED "sandbox_requested"
#define ENABLED "sandbox_enabled"

static const struct {
    const char *code, *label, *next;
} statuses[] = {
    [CODING_UNSUPPORTED] = {"unsupported", "Unsupported on this host", NULL},
    [CODING_REDEPLOY_REQUIRED] = {"redeploy_required", "Redeploy required",
                                  "The operator runs `thimble sandbox install` on the machine."},
    [CODING_NOT_INSTALLED] = {"not_installed", "Not installed in this deployment",
                              "An admin requests it (`thimble sandbox request`), and the operator runs `thimble "
                              "sandbox install`."},
    [CODING_SETUP_REQUIRED] = {"setup_required", "On, setup required",
                               "An admin connects the forge and grants a repository (`thimble grant add OWNER/NAME`)."},
    [CODING_ON] = {"on", "On", "Start a thread."},
    [CODING_OFF] = {"off", "Installed but off", "An admin switches it on (`thimble sandbox enable --confirm-ready`)."},
};

CodingStatus coding_status_of(CodingFacts facts)
{
    if (!facts.supported)
        return CODING_UNSUPPORTED;
    if (!facts.installed)
        return facts.requested ? CODING_REDEPLOY_REQUIRED : CODING_NOT_INSTALLED;
    if (!facts.enabled)
        return CODING_OFF;
    return facts.usable_grant ? CODING_ON : CODING_SETUP_REQUIRED;
}

static bool has_usable_grant(Repos *repos)
{
    json_auto_t *grants = grants_list(repos->config, NULL);
    for (size_t i = 0; i < json_array_size(grants); i++)
        if (json_get_text(json_array_get(grants, i), "url", NULL))
            return true;
    g_autoptr(Forge) forge = json_array_size(grants) > 0 ? repos_forge(repos, NULL) : NULL;
    return forge != NULL;
}

/* Reads a switch, and clears it if it no longer `applies`. */
static bool read_switch(Repos *repos, const char *name, bool applies, bool *on, GError **error)
{
    json_auto_t *saved = store_fact(repos->store, name, error);
    *on = applies && json_is_true(saved);
    return saved && (applies || !json_is_true(saved) || store_set_fact(repos->store, name, NULL, error));
}

static json_t *gather_facts(Repos *repos, bool fresh, CodingFacts *facts, Wait wait, GError **error)
{
    json_auto_t *probe = workspaces_probe(repos->workspaces, fresh, wait, error);
    if (!probe)
        return NULL;
    *facts = (CodingFacts){.supported = json_get_bool(probe, "supported", false),
                           .installed = json_is_object(json_object_get(probe, "installation")),
                           .usable_grant = has_usable_grant(repos)};
    /* An install answers the request; and a saved On goes with the install, so a later one cannot switch itself on. */
    if (!read_switch(repos, REQUESTED, !facts->installed, &facts->requested, error) ||
        !read_switch(repos, ENABLED, facts->installed || !facts->supported, &facts->enabled, error))
        return NULL;
    return json_deep_copy(probe);
}

json_t *coding_describe(Repos *repos, bool fresh, Wait wait, GError **error)
{
    CodingFacts facts;
    json_t *probe = gather_facts(repos, fresh, &facts, wait, error);
    if (!probe)
        return NULL;
    CodingStatus status = coding_status_of(facts);
    json_auto_t *ours = json_pack(
        "{s:s, s:s, s:s?, s:b, s:b, s:b, s:b}", "status", statuses[status].label, "code", statuses[status].code, "next",
        facts.supported ? statuses[status].next : json_get_text(json_object_get(probe, "problem"), "next", NULL),
        "installed", facts.installed, "requested", facts.requested, "enabled", facts.enabled, "usable_grant",
        facts.usable_grant);
    json_object_update(probe, ours);
    return probe;
}

static bool fail_status(CodingFacts facts, const json_t *probe, GError **error)
{
    CodingStatus status = coding_status_of(facts);
    if (status == CODING_UNSUPPORTED)
        return fail_from_json(error, json_object_get(probe, "problem"));
    return fail(error, ERROR_SANDBOX_OFF, "the coding sandbox's status is \"%s\"" NEXT_STEP "%s",
                statuses[status].label, statuses[status].next);
}

bool coding_check_on(Repos *repos, Wait wait, GError **error)
{
    CodingFacts facts;
    json_auto_t *probe = gather_facts(repos, false, &facts, wait, error);
    return probe && (coding_status_of(facts) == CODING_ON || fail_status(facts, probe, error));
}

bool coding_request(Repos *repos, Wait wait, GError **error)
{
    CodingFacts facts;
    json_auto_t *probe = gather_facts(repos, false, &facts, wait, error);
    if (!probe)
        return false;
    if (!facts.supported)
        return fail_status(facts, probe, error);
    if (!facts.installed)
        return store_set_fact(repos->store, REQUESTED, json_true(), error);
    return fail(error, ERROR_CONFLICT, "the coding sandbox is already installed" NEXT_STEP "%s",
                statuses[coding_status_of(facts)].next);
}

bool coding_cancel(Repos *repos, GError **error)
{
    return coding_disable(repos, error) && store_set_fact(repos->store, REQUESTED, NULL, error);
}

bool coding_enable(Repos *repos, bool confirmed_ready, Wait wait, GError **error)
{
    CodingFacts facts;
    json_auto_t *probe = gather_facts(repos, false, &facts, wait, error);
    if (!probe)
        return false;
    if (!facts.supported || !facts.installed)
        return fail_status(facts, probe, error);
    if (!confirmed_ready)
        return fail(
            error, ERROR_INVALID,
            "switching on lets the agent run code from the granted repositories on this machine, and push branches "
            "that may start their CI" NEXT_STEP
            "Confirm that you are ready for that: `thimble sandbox enable --confirm-ready`.");
    if (!facts.usable_grant) {
        return fail(error, ERROR_NOT_CONFIGURED, "there is no usable grant" NEXT_STEP "%s",
                    statuses[CODING_SETUP_REQUIRED].next);
    }
    return store_set_fact(repos->store, ENABLED, json_true(), error);
}

bool coding_disable(Repos *repos, GError **error)
{
    if (!store_set_fact(repos->store, ENABLED, NULL, error))
        return false;
    workspaces_sleep_all(repos->workspaces);
    return true;
}
