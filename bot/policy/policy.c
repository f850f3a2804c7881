#include "bot/policy/policy.h"

#include <inttypes.h>

#include "base/dialect.h"
#include "base/error.h"
#include "base/json.h"
#include "bot/config/automations.h"
#include "bot/config/mcp_rules.h"
#include "bot/config/principal.h"
#include "bot/config/settings.h"

enum { MAX_CONDITIONS = 9 };

typedef bool (*Condition)(const Rules *rules, const PolicyRequest *request, GError **error);

static bool known(const void *fact, const char *name, GError **error)
{
    return fact || fail(error, ERROR_PERMISSION_DENIED, "this cannot be decided without knowing the %s", name);
}

static bool not_paused(const Rules *rules, const PolicyRequest *request, GError **error)
{
    if (!known(request->agent, "agent", error))
        return false;
    const AgentRules *agent = rules_agent(rules, request->agent);
    if (rules->paused)
        return fail(error, ERROR_PAUSED, "an admin has paused Thimble");
    if (!agent)
        return fail(error, ERROR_PAUSED, "this thread's agent, %s, has been removed" NEXT_STEP "Start a new thread.",
                    request->agent);
    return !agent->paused ||
           fail(error, ERROR_PAUSED,
                "an admin has paused the agent %s" NEXT_STEP "An admin can resume it with `thimble resume --agent %s`.",
                agent->name, agent->name);
}

static bool is_person(const Rules *rules G_GNUC_UNUSED, const PolicyRequest *request, GError **error)
{
    return known(request->principal, "person", error) &&
           (!principal_is_trigger(request->principal) ||
            fail(error, ERROR_PERMISSION_DENIED,
                 "a schedule or an alert cannot approve or configure anything" NEXT_STEP "A person has to do that."));
}

static bool holds(const Rules *rules, const PolicyRequest *request, Permission permission, GError **error)
{
    if (!known(request->principal, "person", error))
        return false;
    if (principal_is_trigger(request->principal))
        return permission != PERMISSION_CONFIGURE || is_person(rules, request, error);
    Role role = rules_role(rules, request->principal);
    return role == ROLE_OWNER || rules->permitted[role][permission] ||
           fail(error, ERROR_PERMISSION_DENIED, "this needs the permission %s, which the role %s does not hold",
                permission_names[permission], role_names[role]);
}

static bool may_run_code(const Rules *rules, const PolicyRequest *request, GError **error)
{
    return holds(rules, request, PERMISSION_RUN_CODE, error);
}

static bool may_configure(const Rules *rules, const PolicyRequest *request, GError **error)
{
    return holds(rules, request, PERMISSION_CONFIGURE, error);
}

static bool may_push(const Rules *rules, const PolicyRequest *request, GError **error)
{
    return holds(rules, request, PERMISSION_PUSH, error);
}

static bool is_admin(const Rules *rules, const PolicyRequest *request, GError **error)
{
    return known(request->principal, "person", error) &&
           (rules_role(rules, request->principal) != ROLE_MEMBER ||
            fail(error, ERROR_PERMISSION_DENIED,
                 "only an admin can approve what goes to a public repository from a thread that has read a private "
                 "one" NEXT_STEP "Ask an admin to approve it in this thread."));
}

static bool is_second_person(const Rules *rules, const PolicyRequest *request, GError **error)
{
    return is_admin(rules, request, NULL) ||
           (known(request->principal, "person", error) && known(request->requesters, "requesters", error) &&
            (!g_strv_contains(request->requesters, request->principal) ||
             fail(
                 error, ERROR_APPROVAL_REQUIRED,
                 "a change to CI's files needs the approval of someone other than the person who asked for it" NEXT_STEP
                 "Ask a colleague or an admin to approve it in this thread.")));
}

const char *policy_branch_needs_admin(const BranchFacts *branch)
{
    if (!branch->is_known)
        return dialect_text("is not known to be the unprotected head of a pull request");
    if (branch->is_protected)
        return "is protected";
    if (!branch->heads_open_pull)
        return dialect_text("has no open pull request");
    return branch->is_aimed_at ? dialect_text("is the base of another pull request") : NULL;
}

static bool may_speak_for_branch(const Rules *rules, const PolicyRequest *request, GError **error)
{
    if (is_admin(rules, request, NULL))
        return true;
    if (!known(request->branch, "branch's state", error))
        return false;
    const char *why = policy_branch_needs_admin(request->branch);
    if (why)
        return fail(error, ERROR_APPROVAL_REQUIRED,
                    "the branch %s, so a push to it needs an admin's approval" NEXT_STEP
                    "Ask an admin to approve it in this thread.",
                    why);
    return request->branch->by_requester ||
           fail(error, ERROR_APPROVAL_REQUIRED,
                "a push to someone else's branch needs the approval of the person who asked for it" NEXT_STEP
                "Ask them, or an admin, to approve it in this thread.");
}

/* An agent without grants has nothing to keep from anyone. */
static bool audience_may_see(const Rules *rules, const PolicyRequest *request, GError **error)
{
    if (!known(request->agent, "agent", error) || !known(request->audience, "thread's readers", error))
        return false;
    const AgentRules *agent = rules_agent(rules, request->agent);
    return !agent_has_access(agent) || audience_check(rules, agent, request->audience, error);
}

static bool owners_are_among(const Rules *rules, const Rules *others)
{
    for (guint i = 0; i < rules->people->len; i++) {
        const PersonRules *person = rules->people->pdata[i];
        if (person->role == ROLE_OWNER && rules_role(others, person->id) != ROLE_OWNER)
            return false;
    }
    return true;
}

static bool only_owners_change_owners(const Rules *rules, const PolicyRequest *request, GError **error)
{
    if (!known(request->proposed, "new rules", error))
        return false;
    return rules_role(rules, request->principal) == ROLE_OWNER ||
           (owners_are_among(rules, request->proposed) && owners_are_among(request->proposed, rules)) ||
           fail(error, ERROR_PERMISSION_DENIED,
                "only an owner may add or remove an owner" NEXT_STEP
                "Ask an owner, or use `thimble people set` on the machine.");
}

static bool writes(const PolicyRequest *request)
{
    return request->action == ACTION_WRITE_REPO || request->action == ACTION_TAKE_MENTION;
}

static bool is_in_scope(const PolicyRequest *request, GError **error)
{
    if (!scope_covers(request->scope, request->repo))
        return fail(error, ERROR_REPO_NOT_GRANTED,
                    "this thread holds only the repositories that it began with, and %s is not among them" NEXT_STEP
                    "Ask in a new Slack thread.",
                    request->repo);
    return !request->scope || request->scope->write || !writes(request) ||
           fail(error, ERROR_REPO_READ_ONLY,
                "this thread may only read %s" NEXT_STEP "Ask for the change in a new Slack thread.", request->repo);
}

static bool is_granted(const Rules *rules, const PolicyRequest *request, GError **error)
{
    if (!known(request->repo, "repository", error) || !is_in_scope(request, error))
        return false;
    const GrantRule *grant = grant_rule(rules, request->agent, request->repo);
    if (grant && (grant->write || !writes(request)))
        return true;
    bool is_default = g_str_equal(request->agent, DEFAULT_AGENT);
    return fail(error, grant ? ERROR_REPO_READ_ONLY : ERROR_REPO_NOT_GRANTED,
                "%s %s" NEXT_STEP "An admin can grant it with `thimble grant add %s%s%s`.", request->repo,
                grant ? "is granted for reading only" : "has not been granted to this agent", request->repo,
                is_default ? "" : " --agent ", is_default ? "" : request->agent);
}

static bool checkouts_are_granted(const Rules *rules, const PolicyRequest *request, GError **error)
{
    if (!known(request->checkouts, "workspace's repositories", error))
        return false;
    for (const char *const *repo = request->checkouts; *repo; repo++)
        if (!grant_rule(rules, request->agent, *repo))
            return fail(error, ERROR_REPO_NOT_GRANTED,
                        "this thread's workspace holds %s, which is no longer granted" NEXT_STEP
                        "Start a new thread, or ask an admin to grant it again. Its files are kept.",
                        *repo);
    return true;
}

static bool sandbox_is_on(const Rules *rules G_GNUC_UNUSED, const PolicyRequest *request, GError **error)
{
    return known(request->sandbox, "sandbox's status", error) &&
           (coding_status(request->sandbox) == CODING_ON || coding_fail_with_status(request->sandbox, error));
}

static bool thread_fits_workspace(const Rules *rules G_GNUC_UNUSED, const PolicyRequest *request, GError **error)
{
    if (!known(request->thread, "thread", error))
        return false;
    if (request->thread->unpushed_edits)
        return fail(error, ERROR_CONFLICT,
                    "this thread has changes to %s that were made without a workspace" NEXT_STEP
                    "Push them, and the workspace will have them too.",
                    request->thread->unpushed_edits);
    return request->thread->began_with_sandbox ||
           fail(error, ERROR_SANDBOX_OFF,
                "this thread began before the coding sandbox was switched on" NEXT_STEP "Start a new thread.");
}

static bool within_budget(const Rules *rules, Setting setting, int64_t used, const char *what, GError **error)
{
    int64_t limit = rules_number(rules, setting);
    return limit == 0 || used < limit ||
           fail(error, ERROR_BUDGET_EXHAUSTED,
                "this month's budget of %" PRId64 " %s is used up" NEXT_STEP
                "An admin can raise it with `thimble config set %s N`.",
                limit, what, setting_key(setting));
}

static bool has_model_budget(const Rules *rules, const PolicyRequest *request, GError **error)
{
    return known(request->spending, "month's spending", error) &&
           within_budget(rules, SETTING_model_budget_usd, request->spending->cost_micros / MICROS_PER_USD,
                         "US dollars of model spend", error);
}

/* People who go on in the thread answer to the month's budget alone. */
static bool has_run_budget(const Rules *rules G_GNUC_UNUSED, const PolicyRequest *request, GError **error)
{
    int64_t limit = request->scope ? request->scope->budget_micros : 0;
    return limit == 0 ||
           (known(request->principal, "person", error) && known(request->thread, "thread", error) &&
            (!principal_is_trigger(request->principal) || request->thread->cost_micros < limit ||
             fail(error, ERROR_BUDGET_EXHAUSTED,
                  "this run has used up its budget of $%.2f" NEXT_STEP
                  "Reply here to go on under your own name, or ask an admin to raise the budget for later runs.",
                  (double)limit / MICROS_PER_USD)));
}

static bool has_code_budget(const Rules *rules, const PolicyRequest *request, GError **error)
{
    return known(request->spending, "month's spending", error) &&
           within_budget(rules, SETTING_code_budget_min, request->spending->code_ms / MS_PER_MINUTE,
                         "minutes of running code", error);
}

static bool session_is_free(const Rules *rules, const PolicyRequest *request, GError **error)
{
    int64_t cap = rules_number(rules, SETTING_session_cap);
    return request->thread->has_session || cap == 0 || request->spending->sessions < cap ||
           fail(error, ERROR_SESSION_CAP_REACHED, "all %" PRId64 " coding sessions of this month are taken", cap);
}

/* A receipt reserves no session, so it must not give one to a thread that was refused its own. */
static bool thread_has_session(const Rules *rules G_GNUC_UNUSED, const PolicyRequest *request, GError **error)
{
    return known(request->thread, "thread", error) &&
           (request->thread->has_session ||
            fail(error, ERROR_SANDBOX_OFF,
                 "this thread works in the standard tier, which runs no checks" NEXT_STEP
                 "Rely on the repository's CI, or ask again in a thread that has a coding workspace."));
}

static bool holds_mcp_server(const Rules *rules, const PolicyRequest *request, GError **error)
{
    if (!known(request->mcp, "MCP server", error))
        return false;
    if (request->scope && request->scope->on_forge)
        return fail(error, ERROR_PERMISSION_DENIED,
                    "a thread that the forge can read holds one repository, and no MCP server" NEXT_STEP
                    "Ask in a new Slack thread.");
    const McpRule *server = mcp_rule_find(rules, request->mcp->server);
    return (server && mcp_rule_is_for(rules, server, request->agent)) ||
           fail(error, ERROR_NOT_FOUND,
                "this agent has no MCP server named '%.64s'" NEXT_STEP
                "An admin can give it one with `thimble mcp add` or `thimble mcp set`.",
                request->mcp->server);
}

static bool mcp_tool_is_usable(const Rules *rules G_GNUC_UNUSED, const PolicyRequest *request, GError **error)
{
    const McpFacts *mcp = request->mcp;
    if (!mcp->is_accepted)
        return fail(error, ERROR_APPROVAL_REQUIRED,
                    "the tool %s of the MCP server %s is new or has changed, so it waits for an admin and was not "
                    "called" NEXT_STEP "An admin can see what changed with `thimble mcp show %s`, and accept it.",
                    mcp->tool, mcp->server, mcp->server);
    return mcp->read_only || !request->scope || request->scope->write ||
           fail(error, ERROR_PERMISSION_DENIED,
                "this thread may only read, and the tool %s is not read-only" NEXT_STEP
                "Ask for the change in a new Slack thread.",
                mcp->tool);
}

/* An allowed tool may change something, so it runs unasked only for someone whose click would have run it. */
static bool mcp_call_needs_no_click(const Rules *rules, const PolicyRequest *request, GError **error)
{
    if (!known(request->mcp, "MCP tool", error))
        return false;
    const McpRule *server = mcp_rule_find(rules, request->mcp->server);
    return request->mcp->read_only ||
           (server && json_array_has_text(server->allow, request->mcp->tool) && may_run_code(rules, request, NULL)) ||
           fail(error, ERROR_APPROVAL_REQUIRED, "this call waits for a click" NEXT_STEP "Approve it in the thread.");
}

static bool is_not_on_forge(const Rules *rules G_GNUC_UNUSED, const PolicyRequest *request, GError **error)
{
    return !request->scope || !request->scope->on_forge ||
           fail(error, ERROR_PERMISSION_DENIED,
                "this thread is answered on the forge, where others can read it" NEXT_STEP
                "Ask in a new thread in Slack.");
}

static bool automation_has_place(const Rules *rules, const PolicyRequest *request, GError **error)
{
    const Automation *automation = request->automation;
    if (!known(automation, "schedule or alert", error))
        return false;
    const char *word = automation_words[automation->kind];
    const AgentRules *agent = rules_agent(rules, automation->agent);
    if (!agent || !g_str_equal(rules_agent_for(rules, automation->channel), agent->name))
        return fail(error, agent ? ERROR_CHANNEL_NOT_ALLOWED : ERROR_NOT_FOUND,
                    "its agent, %s, %s" NEXT_STEP
                    "An admin can give it to the channel's present agent with `thimble %s set %s`, or remove it.",
                    automation->agent, agent ? "no longer answers in its channel" : "has been removed", word,
                    automation->name);
    Audience place = {.channel = (char *)automation->channel};
    return !agent_has_access(agent) || audience_check(rules, agent, &place, error) ||
           fail_next_step(
               error,
               "An admin can say `!channel` to Thimble there, or add it with `thimble agent set %s --channels IDS`.",
               agent->name);
}

static bool automation_is_granted(const Rules *rules, const PolicyRequest *request, GError **error)
{
    const Scope *scope = &request->automation->scope;
    for (size_t i = 0; i < json_array_size(scope->repos); i++) {
        PolicyRequest use = {scope->write ? ACTION_WRITE_REPO : ACTION_READ_REPO, .agent = request->automation->agent,
                             .repo = json_string_value(json_array_get(scope->repos, i))};
        if (!is_granted(rules, &use, error))
            return false;
    }
    return true;
}

static bool automation_is_on(const Rules *rules G_GNUC_UNUSED, const PolicyRequest *request, GError **error)
{
    const Automation *automation = request->automation;
    const char *word = automation_words[automation->kind];
    return !automation->paused ||
           fail(error, ERROR_PAUSED,
                "an admin has paused the %s %s" NEXT_STEP "An admin can resume it with `thimble %s resume %s`.", word,
                automation->name, word, automation->name);
}

/* A thread keeps the scope that it began with, so a run ends once an admin has taken any of that back. */
static bool trigger_still_stands(const Rules *rules, const PolicyRequest *request, GError **error)
{
    if (!request->scope || !request->principal || !principal_is_trigger(request->principal))
        return true;
    const Automation *automation = automation_by_id(rules, request->principal, NULL);
    bool stands = automation && (automation->scope.write || !request->scope->write);
    for (size_t i = 0; stands && i < json_array_size(request->scope->repos); i++)
        stands = scope_covers(&automation->scope, json_string_value(json_array_get(request->scope->repos, i)));
    if (!stands)
        return fail(error, ERROR_PERMISSION_DENIED,
                    "an admin has removed %s, or some of its rights, since this run began" NEXT_STEP
                    "Mention Thimble here to go on under your own name.",
                    request->principal);
    return automation_is_on(rules, &(PolicyRequest){.automation = automation}, error);
}

static bool mention_counts(const Rules *rules G_GNUC_UNUSED, const PolicyRequest *request, GError **error)
{
    if (!known(request->mention, "mention's author", error))
        return false;
    if (!request->mention->may_write)
        return fail(error, ERROR_PERMISSION_DENIED,
                    "Thimble works only for people who may write to %s" NEXT_STEP
                    "Ask someone with write access to mention Thimble.",
                    request->repo);
    return (request->mention->from_author < MAX_MENTIONS_OF_AUTHOR &&
            request->mention->in_repo < MAX_MENTIONS_IN_REPO) ||
           fail(error, ERROR_LIMIT_REACHED,
                "in an hour, Thimble takes %d mentions from one person and %d in one repository" NEXT_STEP
                "Mention it again later, or ask in Slack.",
                MAX_MENTIONS_OF_AUTHOR, MAX_MENTIONS_IN_REPO);
}

static const Condition conditions[ACTION_COUNT][MAX_CONDITIONS] = {
    [ACTION_WORK] = {not_paused},
    [ACTION_ASK_MODEL] = {not_paused, has_model_budget, has_run_budget, trigger_still_stands},
    [ACTION_DIRECT_CODE] = {may_run_code},
    [ACTION_RUN_SCRATCH] = {not_paused, may_run_code, has_code_budget},
    [ACTION_USE_SANDBOX] = {sandbox_is_on},
    [ACTION_KEEP_WORKSPACE] = {not_paused, checkouts_are_granted},
    [ACTION_USE_WORKSPACE] = {not_paused, may_run_code, checkouts_are_granted, sandbox_is_on, thread_fits_workspace,
                              has_code_budget, session_is_free},
    [ACTION_RUN_RECEIPT] = {not_paused, is_granted, may_run_code, sandbox_is_on, has_code_budget, thread_has_session},
    [ACTION_READ_REPO] = {not_paused, is_granted},
    [ACTION_WRITE_REPO] = {not_paused, is_granted},
    [ACTION_USE_GRANTS] = {not_paused, audience_may_see},
    [ACTION_PUSH] = {may_push},
    [ACTION_APPROVE_CI] = {is_person, may_run_code, may_push, is_second_person},
    [ACTION_APPROVE_PUBLIC] = {is_person, is_admin, may_push},
    [ACTION_APPROVE_BRANCH] = {is_person, may_push, may_speak_for_branch},
    [ACTION_USE_MCP_SERVER] = {not_paused, holds_mcp_server},
    [ACTION_RUN_MCP_SERVER] = {has_code_budget},
    [ACTION_USE_MCP_TOOL] = {not_paused, holds_mcp_server, mcp_tool_is_usable},
    [ACTION_SKIP_MCP_CLICK] = {mcp_call_needs_no_click},
    [ACTION_APPROVE_MCP_CALL] = {is_person, may_run_code},
    [ACTION_SAVE_NOTE] = {not_paused, is_person, may_run_code},
    [ACTION_READ_INTERNAL] = {may_run_code, is_not_on_forge},
    [ACTION_PROPOSE_SCHEDULE] = {is_person, may_run_code, is_not_on_forge},
    [ACTION_KEEP_AUTOMATION] = {automation_has_place, automation_is_granted},
    [ACTION_RUN_AUTOMATION] = {automation_has_place, not_paused, automation_is_on, automation_is_granted,
                               has_model_budget},
    [ACTION_TAKE_MENTION] = {not_paused, is_granted, mention_counts},
    [ACTION_CONFIGURE] = {may_configure},
    [ACTION_CHANGE_RULES] = {may_configure, only_owners_change_owners},
};

bool policy_decide(const Rules *rules, const PolicyRequest *request, GError **error)
{
    const Condition *condition = conditions[request->action];
    if (!*condition)
        return fail(error, ERROR_PERMISSION_DENIED, "this is not allowed here");
    for (; *condition; condition++)
        if (!(*condition)(rules, request, error))
            return false;
    return true;
}
