/* Routes for named agents. */
#include "admin/api.h"
#include "base/error_field.h"
#include "base/json.h"
#include "bot/agent/model_check.h"
#include "bot/config/edits.h"
#include "bot/skills/skills.h"

enum { MODEL_TEST_S = 90 };

static json_t *list_agents(ApiCall *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    json_t *list = json_array();
    const char *name = NULL;
    json_t *agent = NULL;
    json_object_foreach (json_object_get(rules->document, "agents"), name, agent) {
        json_t *row = json_pack("{s:s}", "name", name);
        json_object_update(row, agent);
        json_object_set_new(row, "paused", json_boolean(rules_agent(rules, name)->paused));
        json_array_append_new(list, row);
    }
    return list;
}

/* Makes the agent if it is new, and changes only what is given. */
static bool set_agent(json_t *rules, const void *args, GError **error)
{
    static const struct {
        const char *name;
        bool is_list;
    } members[] = {
        {"instructions", false}, {"model", false}, {"channels", true}, {"allow_outsiders", true}, {"skills", true}};
    const char *name = json_require_text(args, "name", error);
    json_t *agent = name ? json_ensure_object(json_object_get(rules, "agents"), name) : NULL;
    for (size_t i = 0; agent && i < G_N_ELEMENTS(members); i++) {
        json_t *value = json_object_get(args, members[i].name);
        if (value)
            json_object_set_new(agent, members[i].name,
                                members[i].is_list ? edit_read_list(value) : json_deep_copy(value));
    }
    return agent != NULL;
}

/* A name that the agent has already is let through: an applied or restored document may be ahead of its skills. */
static bool check_skills_exist(ApiCall *call, GError **error)
{
    json_auto_t *names = edit_read_list(json_object_get(call->args, "skills"));
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i)) ?: "";
        g_autoptr(Skill) skill = NULL;
        if (!skill_find_active(call->bot->store, name, &skill, error))
            return false;
        g_auto(GStrv) holders = skill_agents(call->bot->skills, name);
        if (skill || g_strv_contains((const char *const *)holders, json_get_text(call->args, "name", "")))
            continue;
        return fail(error, ERROR_NOT_FOUND,
                    "no skill is named '%.64s'" NEXT_STEP
                    "`thimble skill list` shows them. A draft must be accepted first.",
                    name);
    }
    return true;
}

static json_t *change_agent(ApiCall *call, GError **error)
{
    return check_skills_exist(call, error) ? api_change_rules(call, set_agent, call->args, error) : NULL;
}

/* The test of Connections, with another model's name. */
static json_t *test_model(ApiCall *call, GError **error)
{
    const char *name = json_require_text(call->args, "model", error);
    const Bot *bot = call->bot;
    g_autofree char *detail = name ? model_check_named(bot->store, bot->config, bot->connections, name,
                                                       wait_within(call->wait, MODEL_TEST_S), error)
                                   : NULL;
    return detail ? json_pack("{s:o}", "detail", json_text(detail)) : or_null(fail_field(error, "model"));
}

static bool remove_agent(json_t *rules, const void *args, GError **error)
{
    const char *name = json_get_text(args, "name", "");
    return json_object_del(json_object_get(rules, "agents"), name) == 0 ||
           fail(error, ERROR_NOT_FOUND, "no agent is named '%.64s'", name);
}

static json_t *set_paused(ApiCall *call, bool paused, GError **error)
{
    Config *config = call->bot->config;
    if (!config_set_paused(config, json_get_text(call->args, "agent", NULL), paused, error))
        return NULL;
    return json_pack("{s:b, s:I}", "paused", paused, "version", (json_int_t)rules_version(config));
}

static json_t *pause_agent(ApiCall *call, GError **error)
{
    return set_paused(call, true, error);
}

static json_t *resume_agent(ApiCall *call, GError **error)
{
    return set_paused(call, false, error);
}

const ApiRoute agent_routes[] = {
    {"agent.list", FOR_ADMINS, .run = list_agents, .about = "List the agents",
     .gives = "a list with each agent's `name`, its members as in the rules, and whether it is `paused`"},
    {"agent.set", FOR_ADMINS, "name model channels allow_outsiders skills", .run = change_agent, .previews = true,
     .about = "Make an agent, or change only what is given of one", .gives = "the new `version` of the rules",
     .arguments = ARGUMENTS(
         {"name", ARG_TEXT | ARG_REQUIRED, "the agent's name"}, {"instructions", ARG_TEXT, "its standing instructions"},
         {"model", ARG_TEXT, "its model, instead of `THIMBLE_MODEL`"},
         {"channels", ARG_TEXT | ARG_TEXTS,
          "the ids of the Slack channels where it answers and its grants hold; `*` is every internal one"},
         {"allow_outsiders", ARG_TEXT | ARG_TEXTS,
          "those of its channels that may have guests or be shared with another organisation"},
         {"skills", ARG_TEXT | ARG_TEXTS, "the names of all its skills"})},
    {"agent.test_model", FOR_ADMINS, .run = test_model,
     .about = "Test a model with the connected provider, which bills the request",
     .gives = "what the test found, as `detail`",
     .arguments = ARGUMENTS({"model", ARG_TEXT | ARG_REQUIRED, "the model, written as for `THIMBLE_MODEL`"})},
    {"agent.remove", FOR_ADMINS, "name", .edit = remove_agent, .about = "Remove an agent, stopping its work",
     .arguments = ARGUMENTS({"name", ARG_TEXT | ARG_REQUIRED, "the agent's name"})},
    {"agent.pause", FOR_ADMINS, "agent", .run = pause_agent, .about = "Stop all work, or one agent's, and refuse more",
     .gives = "`paused`, and the `version` of the rules",
     .arguments = ARGUMENTS({"agent", ARG_TEXT, "only this agent"})},
    {"agent.resume", FOR_ADMINS, "agent", .run = resume_agent, .about = "End a pause",
     .gives = "`paused`, and the `version` of the rules",
     .arguments = ARGUMENTS({"agent", ARG_TEXT, "only this agent's"})},
    {0},
};
