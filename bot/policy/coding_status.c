#include "bot/policy/coding_status.h"

#include "base/error.h"

const CodingStatusWords coding_status_words[] = {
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

void coding_facts_clear(CodingFacts *facts)
{
    g_clear_error(&facts->problem);
}

CodingStatus coding_status(const CodingFacts *facts)
{
    if (facts->problem)
        return CODING_UNSUPPORTED;
    if (!facts->installed)
        return facts->requested ? CODING_REDEPLOY_REQUIRED : CODING_NOT_INSTALLED;
    if (!facts->enabled)
        return CODING_OFF;
    return facts->usable_grant ? CODING_ON : CODING_SETUP_REQUIRED;
}

bool coding_fail_with_status(const CodingFacts *facts, GError **error)
{
    const CodingStatusWords *words = &coding_status_words[coding_status(facts)];
    if (!facts->problem)
        return fail(error, ERROR_SANDBOX_OFF,
                    "running a repository's code needs the coding sandbox, whose status is \"%s\"" NEXT_STEP "%s",
                    words->label, words->next);
    g_propagate_error(error, g_error_copy(facts->problem));
    return false;
}
