#include "bot/config/rules.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/config/automations.h"
#include "bot/config/mcp_rules.h"
#include "bot/config/principal.h"
#include "bot/config/shape.h"
#include "workspace/lanes/registry.h"

const char *const role_names[] = {[ROLE_MEMBER] = "member", [ROLE_ADMIN] = "admin", [ROLE_OWNER] = "owner"};
const char *const permission_names[] = {
    [PERMISSION_CONFIGURE] = "admin.configure", [PERMISSION_RUN_CODE] = "run_code", [PERMISSION_PUSH] = "push", NULL};

/* Members are named once, here. Those without a "?" are required, so a misspelt one fails every start. */
static bool unpack(json_t *object, GError **error, const char *format, ...)
{
    json_error_t problem;
    va_list members;
    va_start(members, format);
    bool unpacked = json_vunpack_ex(object, &problem, 0, format, members) == 0;
    va_end(members);
    return unpacked || fail(error, ERROR_INVALID, "%s", problem.text);
}

static int compare_exactly(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static int compare_caseless(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return g_ascii_strcasecmp(a, b);
}

static GStrv texts_of(const json_t *array)
{
    GStrv texts = g_new0(char *, json_array_size(array) + 1);
    for (size_t i = 0; i < json_array_size(array); i++)
        texts[i] = (char *)json_string_value(json_array_get(array, i));
    return texts;
}

static bool parse_person(Rules *rules, const char *id, json_t *record, GError **error)
{
    PersonRules *person = g_memdup2(&(PersonRules){.id = id}, sizeof *person);
    g_ptr_array_add(rules->people, person);
    g_tree_insert(rules->people_by_id, (void *)id, person);
    const char *role = NULL;
    if (!unpack(record, error, "{s:s, s?s}", "role", &role, "name", &person->name))
        return false;
    person->role = g_str_equal(role, role_names[ROLE_OWNER])   ? ROLE_OWNER
                   : g_str_equal(role, role_names[ROLE_ADMIN]) ? ROLE_ADMIN
                                                               : ROLE_MEMBER;
    return true;
}

/* Of two spellings of one name, the first counts. */
static bool parse_repo(Rules *rules, const char *name, json_t *record, GError **error)
{
    RepoRules repo = {0};
    json_int_t forge_id = 0;
    if (!unpack(record, error, "{s?s, s?I, s?o, s?o, s?o !}", "url", &repo.url, "forge_id", &forge_id, "recipe",
                &repo.recipe, "variables", &repo.variables, "excused_tests", &repo.excused_tests))
        return false;
    repo.forge_id = forge_id;
    if (!g_tree_lookup(rules->repos_by_name, name))
        g_tree_insert(rules->repos_by_name, (void *)name, g_memdup2(&repo, sizeof repo));
    return true;
}

static void add_grant(Rules *rules, AgentRules *agent, const char *repo, const char *access)
{
    if (g_tree_lookup(agent->grants_by_repo, repo))
        return;
    const RepoRules *known = g_tree_lookup(rules->repos_by_name, repo);
    GrantRule *grant = g_new(GrantRule, 1);
    *grant = (GrantRule){agent->name, repo, known ? known->url : NULL, g_str_equal(access, "write")};
    g_ptr_array_add(rules->grants, grant);
    g_ptr_array_add(agent->grants, grant);
    g_tree_insert(agent->grants_by_repo, (void *)repo, grant);
}

static bool parse_agent(Rules *rules, const char *name, json_t *record, GError **error)
{
    AgentRules *agent = g_new(AgentRules, 1);
    *agent = (AgentRules){
        .name = name, .grants = g_ptr_array_new(), .grants_by_repo = g_tree_new_with_data(compare_caseless, NULL)};
    g_ptr_array_add(rules->agents, agent);
    json_t *channels = NULL, *outsiders = NULL, *skills = NULL, *grants = NULL, *servers = NULL;
    int paused = 0;
    if (!unpack(record, error, "{s:o, s?o}", "allow_outsiders", &outsiders, "mcp_servers", &servers) ||
        !unpack(record, error, "{s:s, s:s, s:o, s:o, s?b, s:o}", "instructions", &agent->instructions, "model",
                &agent->model, "channels", &channels, "skills", &skills, "paused", &paused, "grants", &grants))
        return false;
    agent->paused = paused;
    agent->channels = texts_of(channels);
    agent->allow_outsiders = texts_of(outsiders);
    agent->skills = texts_of(skills);
    agent->mcp_servers = texts_of(servers);
    const char *repo = NULL;
    json_t *access = NULL;
    json_object_foreach (grants, repo, access)
        add_grant(rules, agent, repo, json_string_value(access));
    return true;
}

static void agent_free(void *data)
{
    AgentRules *agent = data;
    g_free(agent->channels);
    g_free(agent->allow_outsiders);
    g_free(agent->skills);
    g_free(agent->mcp_servers);
    g_ptr_array_unref(agent->grants);
    g_tree_unref(agent->grants_by_repo);
    g_free(agent);
}

static bool parse_channel(Rules *rules, const char *channel, json_t *record, GError **error)
{
    const char *repo = NULL;
    if (!unpack(record, error, "{s:s}", "repo", &repo))
        return false;
    g_tree_insert(rules->repo_by_channel, (void *)channel, (void *)repo);
    return true;
}

typedef bool (*MemberParser)(Rules *rules, const char *key, json_t *record, GError **error);

static bool parse_each(Rules *rules, json_t *records, MemberParser parse, GError **error)
{
    const char *key = NULL;
    json_t *record = NULL;
    json_object_foreach (records, key, record)
        if (!parse(rules, key, record, error))
            return false;
    return true;
}

static bool parse_hosts(Rules *rules, const json_t *hosts, GError **error)
{
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        HostRule *host = g_new0(HostRule, 1);
        g_ptr_array_add(rules->hosts, host);
        int internal = 0, download_only = 0;
        if (!unpack(json_array_get(hosts, i), error, "{s:s, s:i, s:b, s?b, s?s !}", "host", &host->host, "port",
                    &host->port, "internal", &internal, "download_only", &download_only, "address", &host->address))
            return false;
        host->internal = internal;
        host->download_only = download_only;
    }
    return true;
}

static bool parse_registry(Rules *rules, const char *name, json_t *record, GError **error)
{
    Registry registry;
    if (!registry_parse(record, &registry, error))
        return fail_prefix(error, "registries.%s", name);
    registry.name = name;
    g_array_append_val(rules->registries, registry);
    return true;
}

static bool parse_mcp_server(Rules *rules, const char *name, json_t *record, GError **error)
{
    McpRule server = {.name = name};
    if (!unpack(record, error, "{s?s, s?s, s:o, s:o !}", "url", &server.url, "command", &server.command, "hosts",
                &server.hosts, "allow", &server.allow) ||
        !mcp_rule_check(&server, error))
        return fail_prefix(error, "mcp_servers.%s", name);
    g_array_append_val(rules->mcp_servers, server);
    return true;
}

static bool parse_members(Rules *rules, GError **error)
{
    json_t *held[ROLE_OWNER] = {0}, *people = NULL, *agents = NULL, *channels = NULL, *repos = NULL, *registries = NULL,
           *hosts = NULL, *servers = NULL;
    int paused = 0;
    if (!unpack(rules->document, error,
                "{s:i, s:o, s?b, s:{s:o, s:o}, s:o, s:o, s:o, s:o, s:o, s:o, s?o, s?o, s?o, s?o !}", "format",
                &(int){0}, "settings", &rules->settings, "paused", &paused, "roles", "admin", &held[ROLE_ADMIN],
                "member", &held[ROLE_MEMBER], "people", &people, "agents", &agents, "channels", &channels,
                "repositories", &repos, "lanes", &rules->lanes, "hosts", &hosts, "registries", &registries,
                "mcp_servers", &servers, "schedules", &(json_t *){0}, "alerts", &(json_t *){0}))
        return false;
    rules->paused = paused;
    for (Role role = 0; role < ROLE_OWNER; role++)
        for (Permission permission = 0; permission < PERMISSION_COUNT; permission++)
            rules->permitted[role][permission] = json_array_has_text(held[role], permission_names[permission]);
    return parse_each(rules, people, parse_person, error) && parse_each(rules, repos, parse_repo, error) &&
           parse_each(rules, agents, parse_agent, error) && parse_each(rules, channels, parse_channel, error) &&
           parse_hosts(rules, hosts, error) && parse_each(rules, registries, parse_registry, error) &&
           parse_each(rules, servers, parse_mcp_server, error) && automations_parse(rules, error);
}

Rules *rules_parse(json_t *document, int64_t version, GError **error)
{
    g_autoptr(Rules) rules = g_new(Rules, 1);
    *rules = (Rules){.references = 1,
                     .version = version,
                     .document = json_incref(document),
                     .decrypted = json_array(),
                     .people = g_ptr_array_new_with_free_func(g_free),
                     .agents = g_ptr_array_new_with_free_func(agent_free),
                     .grants = g_ptr_array_new_with_free_func(g_free),
                     .hosts = g_ptr_array_new_with_free_func(g_free),
                     .registries = g_array_new(FALSE, FALSE, sizeof(Registry)),
                     .automations = g_array_new(FALSE, FALSE, sizeof(Automation)),
                     .mcp_servers = g_array_new(FALSE, FALSE, sizeof(McpRule)),
                     .people_by_id = g_tree_new_with_data(compare_exactly, NULL),
                     .repos_by_name = g_tree_new_full(compare_caseless, NULL, NULL, g_free),
                     .repo_by_channel = g_tree_new_with_data(compare_exactly, NULL)};
    return rules_complete(document, error) && parse_members(rules, error) ? g_steal_pointer(&rules) : NULL;
}

Rules *rules_ref(Rules *rules)
{
    rules->references++;
    return rules;
}

void rules_unref(Rules *rules)
{
    if (--rules->references > 0)
        return;
    g_ptr_array_unref(rules->people);
    g_ptr_array_unref(rules->agents);
    g_ptr_array_unref(rules->grants);
    g_ptr_array_unref(rules->hosts);
    g_tree_unref(rules->people_by_id);
    g_tree_unref(rules->repos_by_name);
    g_tree_unref(rules->repo_by_channel);
    g_array_unref(rules->registries);
    g_array_unref(rules->mcp_servers);
    g_array_unref(rules->automations);
    json_decref(rules->document);
    json_decref(rules->decrypted);
    g_free(rules);
}

const AgentRules *rules_agent(const Rules *rules, const char *name)
{
    for (guint i = 0; name && i < rules->agents->len; i++) {
        const AgentRules *agent = rules->agents->pdata[i];
        if (g_str_equal(agent->name, name))
            return agent;
    }
    return NULL;
}

const GPtrArray *rules_grants_of(const Rules *rules, const char *agent)
{
    static const GPtrArray none = {0};
    const AgentRules *holder = rules_agent(rules, agent);
    return holder ? holder->grants : &none;
}

const PersonRules *rules_person(const Rules *rules, const char *id)
{
    return g_tree_lookup(rules->people_by_id, id);
}

bool agent_has_access(const AgentRules *agent)
{
    return agent && (agent->grants->len > 0 || *agent->mcp_servers);
}

bool agent_lists_channel(const AgentRules *agent, const char *channel)
{
    return g_strv_contains((const char *const *)agent->channels, channel);
}

bool agent_allows_outsiders(const AgentRules *agent, const char *channel)
{
    return g_strv_contains((const char *const *)agent->allow_outsiders, channel);
}

const char *rules_agent_for(const Rules *rules, const char *channel)
{
    const char *otherwise = DEFAULT_AGENT;
    for (guint i = 0; channel && i < rules->agents->len; i++) {
        const AgentRules *agent = rules->agents->pdata[i];
        if (agent_lists_channel(agent, channel))
            return agent->name;
        if (agent_lists_channel(agent, EVERY_CHANNEL))
            otherwise = agent->name;
    }
    return otherwise;
}

Role rules_role(const Rules *rules, const char *principal)
{
    const PersonRules *person = rules_person(rules, principal);
    return g_str_equal(principal, OPERATOR) ? ROLE_OWNER : person ? person->role : ROLE_MEMBER;
}
