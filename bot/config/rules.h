/* The rules: one version of the document that says who may do what, parsed. It never changes once it is made.
 *
 *   {"format":       2,
 *    "settings":     {KEY: VALUE},                             those that differ from their defaults
 *    "roles":        {"admin": [PERMISSION], "member": [PERMISSION]},
 *    "people":       {ID: {"role", "name"}},                   everyone else is a member
 *    "agents":       {NAME: {"instructions", "model", "channels": [ID or a star], "allow_outsiders": [ID],
 *                            "skills": [NAME], "mcp_servers": [NAME],
 *                            "grants": {"OWNER/NAME" or "OWNER/" and a star: "read" or "write"}}},
 *    "channels":     {ID: {"repo"}},
 *    "repositories": {"OWNER/NAME": {"url", "forge_id", "recipe": {STEP: COMMAND}, "variables": {NAME: VALUE},
 *                                    "excused_tests": [NAME]}},
 *    "lanes":        {NAME: bool},                             one left out is on by need; npm and pip are then off
 *    "hosts":        [{"host", "port", "internal", "download_only", "address"}],
 *    "mcp_servers":  {NAME: {"url" or "command", "hosts": as above, "allow": [TOOL]}},      see mcp_rules.h
 *    "schedules", "alerts":                                    see automations.h
 *    "registries":   {NAME: {"lane", "url", "scope", "agent", "address"}}} */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_AGENT "default"
#define EVERY_CHANNEL "*"

typedef enum { ROLE_MEMBER, ROLE_ADMIN, ROLE_OWNER } Role;
typedef enum { PERMISSION_CONFIGURE, PERMISSION_RUN_CODE, PERMISSION_PUSH, PERMISSION_COUNT } Permission;

/* As the document spells them. */
extern const char *const role_names[], *const permission_names[];

typedef struct {
    const char *id;
    const char *name; /* may be NULL */
    Role role;
} PersonRules;

typedef struct {
    const char *url;       /* set if it names its own git remote and needs no forge */
    int64_t forge_id;      /* 0 under a whole-owner grant, or with a URL */
    json_t *recipe;        /* {STEP: COMMAND}, an admin's overrides; or NULL */
    json_t *variables;     /* {NAME: VALUE}, for tests only; or NULL. In the current rules they are decrypted. */
    json_t *excused_tests; /* [NAME], with * and ?, of the tests that cannot pass in a workspace; or NULL */
} RepoRules;

typedef struct {
    const char *agent;
    const char *repo; /* OWNER/NAME, or a whole owner */
    const char *url;  /* as in RepoRules */
    bool write;
} GrantRule;

typedef struct {
    const char *name, *instructions;
    const char *model; /* empty for the shared one */
    GStrv channels, skills;
    GStrv allow_outsiders; /* channels in which its grants hold though guests or other organisations can read them */
    GStrv mcp_servers;     /* one that the rules do not describe means nothing */
    bool paused;
    GPtrArray *grants;     /* of GrantRule */
    GTree *grants_by_repo; /* without regard to letter case */
} AgentRules;

typedef struct {
    const char *host;
    int port;
    bool internal, download_only;
    const char *address; /* may be NULL */
} HostRule;

/* Every string is borrowed from the document. Arrays keep its order. */
typedef struct {
    atomic_int references;
    int64_t version;
    json_t *document;                             /* to show, to export and to copy for an edit */
    bool paused;                                  /* like an agent's, from pauses.h */
    bool permitted[ROLE_OWNER][PERMISSION_COUNT]; /* an owner holds them all */
    GPtrArray *people, *agents, *grants, *hosts;  /* of PersonRules, AgentRules, GrantRule and HostRule */
    GTree *people_by_id, *repos_by_name, *repo_by_channel;
    json_t *lanes;
    GArray *registries;  /* of Registry (workspace/lanes/registry.h), without their logins */
    GArray *mcp_servers; /* of McpRule (mcp_rules.h) */
    GArray *automations; /* of Automation (automations.h) */
    json_t *settings;
    json_t *decrypted; /* owns what variables_decrypt made */
} Rules;

/* Checks the document, naming the place of the first fault, fills in the members that were left out, and keeps it. */
G_GNUC_WARN_UNUSED_RESULT
Rules *rules_parse(json_t *document, int64_t version, GError **error);
Rules *rules_ref(Rules *rules);
void rules_unref(Rules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rules, rules_unref)

/* Each of these gives NULL if there is none. */
const AgentRules *rules_agent(const Rules *rules, const char *name);
const PersonRules *rules_person(const Rules *rules, const char *id);

/* Of GrantRule; empty if there is no such agent. */
const GPtrArray *rules_grants_of(const Rules *rules, const char *agent);

static inline const GrantRule *grant_at(const GPtrArray *grants, size_t index)
{
    return grants->pdata[index];
}

/* Whether it has a grant or an MCP server, which hold only where it is allowed. `agent` may be NULL. */
bool agent_has_access(const AgentRules *agent);

/* Whether the agent's list has exactly this entry, which may be EVERY_CHANNEL. */
bool agent_lists_channel(const AgentRules *agent, const char *channel);
bool agent_allows_outsiders(const AgentRules *agent, const char *channel);

/* The name of the agent that answers in a channel. `channel` may be NULL. */
const char *rules_agent_for(const Rules *rules, const char *channel);

Role rules_role(const Rules *rules, const char *principal);
