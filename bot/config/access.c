#include "bot/config/access.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/config/rules.h"

const char *access_role(Config *config, const char *person)
{
    json_auto_t *rules = rules_get(config);
    const char *role = json_get_text(json_object_get(json_object_get(rules, "people"), person), "role", "");
    if (g_str_equal(person, OPERATOR) || g_str_equal(role, "owner"))
        return "owner";
    return g_str_equal(role, "admin") ? "admin" : "member";
}

bool access_check(Config *config, const char *person, const char *permission, GError **error)
{
    const char *role = access_role(config, person);
    json_auto_t *rules = rules_get(config);
    if (g_str_equal(role, "owner") ||
        json_array_has_text(json_object_get(json_object_get(rules, "roles"), role), permission))
        return true;
    return fail(error, ERROR_PERMISSION_DENIED, "this needs the permission %s, which the role %s does not hold",
                permission, role);
}

bool access_check_unpaused(Config *config, const char *agent, GError **error)
{
    json_auto_t *rules = rules_get(config);
    const json_t *record = rules_agent(rules, agent);
    if (json_get_bool(rules, "paused", false))
        return fail(error, ERROR_PAUSED, "an admin has paused Thimble");
    if (!record)
        return fail(error, ERROR_PAUSED, "this thread's agent, %s, has been removed" NEXT_STEP "Start a new thread.",
                    agent);
    if (!json_get_bool(record, "paused", false))
        return true;
    return fail(error, ERROR_PAUSED,
                "an admin has paused the agent %s" NEXT_STEP "An admin can resume it with `thimble resume --agent %s`.",
                agent, agent);
}

char *access_agent_for(Config *config, const char *channel)
{
    json_auto_t *rules = rules_get(config);
    const char *name = NULL;
    json_t *agent = NULL;
    json_object_foreach (json_object_get(rules, "agents"), name, agent)
        if (channel && json_array_has_text(json_object_get(agent, "channels"), channel))
            return g_strdup(name);
    return g_strdup(DEFAULT_AGENT);
}
