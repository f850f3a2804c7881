#include "bot/policy/automation_rights.h"

#include "base/error_field.h"
#include "bot/config/slack_ids.h"
#include "bot/policy/budgets.h"

bool automation_check(const Rules *rules, const Automation *automation, GError **error)
{
    if (automation->when && !automation_next_run(automation, now_ms(), &(int64_t){0}, error))
        return fail_field(error, "zone");
    return policy_decide(rules, &(PolicyRequest){ACTION_KEEP_AUTOMATION, .automation = automation}, error);
}

bool automation_check_change(const Rules *rules, const json_t *change, GError **error)
{
    const Automation *automation = NULL;
    g_autoptr(Rules) after = automation_preview(rules, change, &automation, error);
    return after && slack_ids_check(rules->document, after->document, error) &&
           automation_check(after, automation, error);
}

bool automation_check_run(Store *store, Config *config, const Automation *automation, GError **error)
{
    return authorize_spending(store, config, error, ACTION_RUN_AUTOMATION, .agent = automation->agent,
                              .automation = automation);
}
