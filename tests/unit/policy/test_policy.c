#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/config/automations.h"
#include "bot/config/principal.h"
#include "bot/policy/policy.h"

#define MEMBER "slack:UM"
#define ADMIN "slack:UA"
#define OWNER "slack:UO"
#define ALLOWED ((ErrorCode)-1)
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char usual_rules[] =
    "{'settings': {'session_cap': 2, 'model_budget_usd': 1, 'code_budget_min': 1},"
    " 'people': {'" ADMIN "': {'role': 'admin'}, '" OWNER "': {'role': 'owner'}},"
    " 'mcp_servers': {'s': {'command': 'serve', 'allow': ['put']}},"
    " 'agents': {'default': {'channels': ['C01', 'C02'], 'allow_outsiders': ['C02', 'C03'], 'mcp_servers': ['s'],"
    " 'grants': {'acme/shop': 'write', 'acme/docs': 'read', "
    "'acme/*': 'write', 'lib/*': 'read'}},"
    "            'resting': {'paused': true, 'grants': {'acme/shop': 'write'}}}}";

/* `changes` replaces members of the usual rules. */
static Rules *rules_with(const char *changes)
{
    json_auto_t *document = json_object();
    for (const char *const *part = LIST(usual_rules, changes); *part; part++) {
        g_autofree char *text = g_strdelimit(g_strdup(*part), "'", '"');
        g_assert_cmpint(json_object_update_new(document, json_parse(text, strlen(text), NULL)), ==, 0);
    }
    Rules *rules = rules_parse(document, 1, NULL);
    g_assert_nonnull(rules);
    return rules;
}

static const CodingFacts on = {.installed = true, .enabled = true, .usable_grant = true}, off = {.installed = true};
static const ThreadFacts fresh = {.began_with_sandbox = true}, working = {true, .has_session = true}, early = {0},
                         edited = {true, .unpushed_edits = "acme/shop"};
static const Spending nothing = {0}, nearly_all = {999999, 59999, 1}, all_money = {.cost_micros = 1000000},
                      all_time = {.code_ms = 60000}, all_sessions = {.sessions = 2};

#define PAUSED "{'paused': true}"
#define NO_CODE "{'roles': {'member': []}}"
#define NO_PUSH "{'format': 2, 'roles': {'member': ['run_code']}}"
#define EVERYWHERE "{'agents': {'default': {'channels': ['*'], 'grants': {'acme/shop': 'read'}}}}"
#define GRANTS_IN(...) \
    { \
        ACTION_USE_GRANTS, .audience = &(const Audience) \
        { \
            __VA_ARGS__ \
        } \
    }
#define APPROVAL(person, ...) \
    { \
        ACTION_APPROVE_BRANCH, person, .branch = &(const BranchFacts) \
        { \
            .is_known = true, __VA_ARGS__ \
        } \
    }
#define PEOPLE(...) \
    .others = (char *[]) \
    { \
        __VA_ARGS__, NULL \
    }

static const Automation report = {.name = "report", .channel = "C01", .agent = DEFAULT_AGENT},
                        resting = {.name = "r", .channel = "C01", .agent = DEFAULT_AGENT, .paused = true},
                        orphan = {.name = "o", .channel = "C01", .agent = "gone"},
                        elsewhere = {.name = "e", .channel = "C09", .agent = DEFAULT_AGENT},
                        displaced = {.name = "d", .channel = "C01", .agent = "resting"};
#define SCHEDULE(members) "{'schedules': {'s': {'task': 't', 'when': 'daily', 'channel': 'C01'" members "}}}"

static const Audience inside = {.channel = "C01"};
static const MentionFacts by_writer = {true, 59, 19}, by_stranger = {0}, by_pest = {true, 20, 20},
                          in_flood = {true, 60, 0};
static GError silence = {.message = "no answer"};

/* A fact that a row leaves out has a value that would pass. */
typedef struct {
    const char *name;
    ErrorCode code;
    PolicyRequest request;
    const char *rules, *proposed;
} Case;

static const Case cases[] = {
    {"no-action", ERROR_PERMISSION_DENIED, .request = {ACTION_NONE, .principal = OPERATOR}},
    {"work", ALLOWED, .request = {.action = ACTION_WORK}},
    {"work/all-paused", ERROR_PAUSED, {.action = ACTION_WORK}, .rules = PAUSED},
    {"work/agent-paused", ERROR_PAUSED, .request = {ACTION_WORK, .agent = "resting"}},
    {"work/agent-removed", ERROR_PAUSED, .request = {ACTION_WORK, .agent = "gone"}},
    {"trigger/runs-code-whatever-members-hold",
     ALLOWED,
     {ACTION_DIRECT_CODE, .principal = "schedule:s"},
     .rules = NO_CODE},
    {"trigger/approves-nothing", ERROR_PERMISSION_DENIED, .request = {ACTION_APPROVE_CI, .principal = "alert:a"}},
    {"trigger/proposes-no-schedule", ERROR_PERMISSION_DENIED,
     .request = {ACTION_PROPOSE_SCHEDULE, .principal = "schedule:s"}},
    {"automation/kept-in-a-pause", ALLOWED, {ACTION_KEEP_AUTOMATION, .automation = &resting}, .rules = PAUSED},
    {"automation/agent-removed", ERROR_NOT_FOUND, .request = {ACTION_RUN_AUTOMATION, .automation = &orphan}},
    {"automation/channel-unnamed", ERROR_CHANNEL_NOT_ALLOWED,
     .request = {ACTION_RUN_AUTOMATION, .automation = &elsewhere}},
    {"automation/channel-of-another", ERROR_CHANNEL_NOT_ALLOWED,
     .request = {ACTION_RUN_AUTOMATION, .automation = &displaced}},
    {"automation/paused", ERROR_PAUSED, .request = {ACTION_RUN_AUTOMATION, .automation = &resting}},
    {"automation/month-spent", ERROR_BUDGET_EXHAUSTED, .request = {ACTION_RUN_AUTOMATION, .spending = &all_money}},
    {"trigger/configures-nothing", ERROR_PERMISSION_DENIED, .request = {ACTION_CONFIGURE, .principal = "alert:a"}},
    {"forge-account/is-a-member", ERROR_PERMISSION_DENIED, {ACTION_PUSH, .principal = "forge:ada"}, .rules = NO_PUSH},
    {"mention/by-a-writer", ALLOWED, .request = {.action = ACTION_TAKE_MENTION}},
    {"mention/by-a-stranger", ERROR_PERMISSION_DENIED, .request = {ACTION_TAKE_MENTION, .mention = &by_stranger}},
    {"mention/read-only", ERROR_REPO_READ_ONLY, .request = {ACTION_TAKE_MENTION, .repo = "acme/docs"}},
    {"mention/too-many-of-one-person", ERROR_LIMIT_REACHED, .request = {ACTION_TAKE_MENTION, .mention = &by_pest}},
    {"mention/too-many-in-all", ERROR_LIMIT_REACHED, .request = {ACTION_TAKE_MENTION, .mention = &in_flood}},
    {"model/just-within-budget", ALLOWED, .request = {ACTION_ASK_MODEL, .spending = &nearly_all}},
    {"model/budget-used-up", ERROR_BUDGET_EXHAUSTED, .request = {ACTION_ASK_MODEL, .spending = &all_money}},
    {"model/code-budget-is-separate", ALLOWED, .request = {ACTION_ASK_MODEL, .spending = &all_time}},
    {"model/no-budget",
     ALLOWED,
     {ACTION_ASK_MODEL, .spending = &all_money},
     .rules = "{'settings': {'model_budget_usd': 0}}"},
    {"direct/member", ALLOWED, .request = {.action = ACTION_DIRECT_CODE}},
    {"direct/member-without-permission", ERROR_PERMISSION_DENIED, {.action = ACTION_DIRECT_CODE}, .rules = NO_CODE},
    {"direct/owner-holds-all",
     ALLOWED,
     {ACTION_DIRECT_CODE, .principal = OWNER},
     .rules = "{'roles': {'member': [], 'admin': []}}"},
    {"scratch/needs-no-sandbox", ALLOWED, .request = {ACTION_RUN_SCRATCH, .sandbox = &off, .spending = &all_sessions}},
    {"scratch/without-permission", ERROR_PERMISSION_DENIED, {.action = ACTION_RUN_SCRATCH}, .rules = NO_CODE},
    {"scratch/budget-used-up", ERROR_BUDGET_EXHAUSTED, .request = {ACTION_RUN_SCRATCH, .spending = &all_time}},
    {"sandbox/off", ERROR_SANDBOX_OFF, .request = {ACTION_USE_SANDBOX, .sandbox = &off}},
    {"keep/read-only-checkout", ALLOWED, .request = {ACTION_KEEP_WORKSPACE, .checkouts = LIST("acme/docs", "lib/x")}},
    {"keep/revoked-checkout", ERROR_REPO_NOT_GRANTED,
     .request = {ACTION_KEEP_WORKSPACE, .checkouts = LIST("acme/docs", "old/x")}},
    {"workspace/last-session", ALLOWED, .request = {ACTION_USE_WORKSPACE, .thread = &fresh, .spending = &nearly_all}},
    {"workspace/no-session-left", ERROR_SESSION_CAP_REACHED,
     .request = {ACTION_USE_WORKSPACE, .thread = &fresh, .spending = &all_sessions}},
    {"workspace/keeps-its-session", ALLOWED, .request = {ACTION_USE_WORKSPACE, .spending = &all_sessions}},
    {"workspace/without-permission", ERROR_PERMISSION_DENIED, {.action = ACTION_USE_WORKSPACE}, .rules = NO_CODE},
    {"workspace/revoked-before-off", ERROR_REPO_NOT_GRANTED,
     .request = {ACTION_USE_WORKSPACE, .checkouts = LIST("old/x"), .sandbox = &off}},
    {"workspace/off", ERROR_SANDBOX_OFF, .request = {ACTION_USE_WORKSPACE, .sandbox = &off}},
    {"workspace/thread-began-too-early", ERROR_SANDBOX_OFF, .request = {ACTION_USE_WORKSPACE, .thread = &early}},
    {"workspace/unpushed-edits", ERROR_CONFLICT, .request = {ACTION_USE_WORKSPACE, .thread = &edited}},
    {"workspace/budget-used-up", ERROR_BUDGET_EXHAUSTED, .request = {ACTION_USE_WORKSPACE, .spending = &all_time}},
    {"receipt/takes-no-session", ALLOWED, .request = {ACTION_RUN_RECEIPT, .spending = &all_sessions}},
    {"receipt/standard-tier", ERROR_SANDBOX_OFF, .request = {ACTION_RUN_RECEIPT, .thread = &fresh}},
    {"receipt/revoked", ERROR_REPO_NOT_GRANTED, .request = {ACTION_RUN_RECEIPT, .repo = "old/x"}},
    {"receipt/asker-lost-permission", ERROR_PERMISSION_DENIED, {.action = ACTION_RUN_RECEIPT}, .rules = NO_CODE},
    {"read/any-letter-case", ALLOWED, .request = {ACTION_READ_REPO, .repo = "ACME/Docs"}},
    {"read/whole-owner", ALLOWED, .request = {ACTION_READ_REPO, .repo = "lib/new"}},
    {"read/longer-owner", ERROR_REPO_NOT_GRANTED, .request = {ACTION_READ_REPO, .repo = "library/new"}},
    {"read/star-is-no-repository", ERROR_REPO_NOT_GRANTED, .request = {ACTION_READ_REPO, .repo = "acme/*"}},
    {"read/paused", ERROR_PAUSED, .request = {ACTION_READ_REPO, .agent = "resting"}},
    {"write/whole-owner", ALLOWED, .request = {ACTION_WRITE_REPO, .repo = "acme/new"}},
    {"write/exact-grant-outranks-owner", ERROR_REPO_READ_ONLY, .request = {ACTION_WRITE_REPO, .repo = "acme/docs"}},
    {"grants/named", ALLOWED, .request = GRANTS_IN(.channel = "C01")},
    {"grants/unnamed", ERROR_CHANNEL_NOT_ALLOWED, .request = GRANTS_IN(.channel = "C09")},
    {"grants/shared", ERROR_CHANNEL_NOT_ALLOWED, .request = GRANTS_IN("C01", .shared = true)},
    {"grants/guests", ERROR_CHANNEL_NOT_ALLOWED, .request = GRANTS_IN("C01", .has_guests = true)},
    {"grants/unknown", ERROR_CHANNEL_NOT_ALLOWED, .request = GRANTS_IN("C01", .problem = &silence)},
    {"grants/outsiders-allowed", ALLOWED, .request = GRANTS_IN("C02", true, true, .problem = &silence)},
    {"grants/allowed-but-unnamed", ERROR_CHANNEL_NOT_ALLOWED, .request = GRANTS_IN("C03", .shared = true)},
    {"grants/star", ALLOWED, GRANTS_IN(.channel = "C09"), .rules = EVERYWHERE},
    {"grants/star-and-guests", ERROR_CHANNEL_NOT_ALLOWED, GRANTS_IN("C09", .has_guests = true), .rules = EVERYWHERE},
    {"grants/direct-with-members", ALLOWED, .request = GRANTS_IN(.channel = NULL)},
    {"grants/direct-with-admins", ALLOWED, .request = GRANTS_IN(PEOPLE(ADMIN, OWNER))},
    {"grants/direct-with-one-other", ERROR_CHANNEL_NOT_ALLOWED, .request = GRANTS_IN(PEOPLE(ADMIN, MEMBER))},
    {"push/member", ALLOWED, .request = {.action = ACTION_PUSH}},
    {"push/without-permission", ERROR_PERMISSION_DENIED, {.action = ACTION_PUSH}, .rules = NO_PUSH},
    {"push/admin-keeps-it", ALLOWED, {ACTION_PUSH, .principal = ADMIN}, .rules = NO_PUSH},
    {"push/first-format", ALLOWED, {.action = ACTION_PUSH}, .rules = "{'roles': {'member': ['run_code']}}"},
    {"approve-branch/requester", ALLOWED, .request = APPROVAL(MEMBER, .heads_open_pull = true, .by_requester = true)},
    {"approve-branch/bystander", ERROR_APPROVAL_REQUIRED, .request = APPROVAL(MEMBER, .heads_open_pull = true)},
    {"approve-branch/no-pull", ERROR_APPROVAL_REQUIRED, .request = APPROVAL(MEMBER, .by_requester = true)},
    {"approve-branch/protected", ERROR_APPROVAL_REQUIRED,
     .request = APPROVAL(MEMBER, .is_protected = true, .heads_open_pull = true, .by_requester = true)},
    {"approve-branch/aimed-at", ERROR_APPROVAL_REQUIRED,
     .request = APPROVAL(MEMBER, .is_aimed_at = true, .heads_open_pull = true, .by_requester = true)},
    {"approve-branch/forge-silent", ERROR_APPROVAL_REQUIRED,
     .request = {ACTION_APPROVE_BRANCH, .branch = &(const BranchFacts){.heads_open_pull = true, .by_requester = true}}},
    {"approve-branch/admin", ALLOWED, .request = APPROVAL(ADMIN, .is_protected = true)},
    {"approve-branch/trigger", ERROR_PERMISSION_DENIED,
     .request = APPROVAL("schedule:s", .heads_open_pull = true, .by_requester = true)},
    {"approve-branch/without-push", ERROR_PERMISSION_DENIED,
     APPROVAL(MEMBER, .heads_open_pull = true, .by_requester = true), .rules = NO_PUSH},
    {"approve-ci/own", ERROR_APPROVAL_REQUIRED, .request = {.action = ACTION_APPROVE_CI}},
    {"approve-ci/colleagues", ALLOWED, .request = {ACTION_APPROVE_CI, .requesters = LIST(ADMIN)}},
    {"approve-ci/admins-own", ALLOWED, .request = {ACTION_APPROVE_CI, ADMIN, .requesters = LIST(ADMIN)}},
    {"approve-ci/without-push",
     ERROR_PERMISSION_DENIED,
     {ACTION_APPROVE_CI, .requesters = LIST(ADMIN)},
     .rules = NO_PUSH},
    {"approve-public/member", ERROR_PERMISSION_DENIED, .request = {ACTION_APPROVE_PUBLIC, .requesters = LIST(ADMIN)}},
    {"approve-public/admin", ALLOWED, .request = {ACTION_APPROVE_PUBLIC, .principal = ADMIN}},
    {"configure/member", ERROR_PERMISSION_DENIED, .request = {.action = ACTION_CONFIGURE}},
    {"configure/thimble", ERROR_PERMISSION_DENIED, .request = {ACTION_CONFIGURE, .principal = THIMBLE}},
    {"configure/admin-while-paused", ALLOWED, {ACTION_CONFIGURE, .principal = ADMIN}, .rules = PAUSED},
    {"configure/operator", ALLOWED, .request = {ACTION_CONFIGURE, .principal = OPERATOR}},
    {"change/admin", ALLOWED, {ACTION_CHANGE_RULES, .principal = ADMIN}, .proposed = PAUSED},
    {"change/admin-removes-owner",
     ERROR_PERMISSION_DENIED,
     {ACTION_CHANGE_RULES, .principal = ADMIN},
     .proposed = "{'people': {}}"},
    {"change/admin-becomes-owner",
     ERROR_PERMISSION_DENIED,
     {ACTION_CHANGE_RULES, .principal = ADMIN},
     .proposed = "{'people': {'" ADMIN "': {'role': 'owner'}, '" OWNER "': {'role': 'owner'}}}"},
    {"change/owner-removes-owner", ALLOWED, {ACTION_CHANGE_RULES, .principal = OWNER}, .proposed = "{'people': {}}"},
};

static PolicyRequest completed(PolicyRequest request, const Rules *proposed)
{
    static const char *const shop[] = {"acme/shop", NULL}, *const asker[] = {MEMBER, NULL};
    static const McpFacts allowed = {"s", "put", .is_accepted = true};
    return (PolicyRequest){request.action,
                           request.principal ?: MEMBER,
                           request.agent ?: DEFAULT_AGENT,
                           request.repo ?: shop[0],
                           request.checkouts ?: shop,
                           request.sandbox ?: &on,
                           request.thread ?: &working,
                           request.spending ?: &nothing,
                           proposed,
                           request.audience ?: &inside,
                           request.requesters ?: asker,
                           request.scope,
                           &allowed,
                           request.automation ?: &report,
                           .branch = request.branch,
                           request.mention ?: &by_writer};
}

static void test_case(const void *data)
{
    const Case *row = data;
    g_autoptr(Rules) rules = rules_with(row->rules);
    g_autoptr(Rules) proposed = rules_with(row->proposed);
    g_autoptr(GError) error = NULL;
    PolicyRequest request = completed(row->request, proposed);
    g_assert_cmpint(policy_decide(rules, &request, &error), ==, row->code == ALLOWED);
    if (row->code != ALLOWED)
        g_assert_error(error, THIMBLE_ERROR, (int)row->code);
}

static void test_a_scope_only_narrows(void)
{
    static const struct {
        const char *named, *repo;
        bool write;
        Action action;
        ErrorCode code;
        const char *held; /* the first of them, or NULL */
    } rows[] = {
        {"acme/shop", "ACME/Shop", true, ACTION_WRITE_REPO, ALLOWED, "acme/shop"},
        {"acme/shop", "acme/shop", false, ACTION_WRITE_REPO, ERROR_REPO_READ_ONLY, "acme/shop"},
        {"acme/shop", "acme/shop2", true, ACTION_READ_REPO, ERROR_REPO_NOT_GRANTED, "acme/shop"},
        {"acme/docs", "acme/docs", true, ACTION_WRITE_REPO, ERROR_REPO_READ_ONLY, "acme/docs"},
        {"lib/one", "lib/two", false, ACTION_READ_REPO, ERROR_REPO_NOT_GRANTED, "lib/one"},
        {"lib/*", "lib/two", false, ACTION_READ_REPO, ALLOWED, "lib/*"},
        {"li/*", "lib/two", false, ACTION_READ_REPO, ERROR_REPO_NOT_GRANTED, NULL},
        {"old/x", "old/x", true, ACTION_READ_REPO, ERROR_REPO_NOT_GRANTED, NULL},
    };
    g_autoptr(Rules) rules = rules_with(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        json_auto_t *repos = json_pack("[s]", rows[i].named);
        Scope scope = {repos, .write = rows[i].write};
        PolicyRequest request = completed((PolicyRequest){rows[i].action, .repo = rows[i].repo, .scope = &scope}, NULL);
        g_autoptr(GError) error = NULL;
        g_assert_cmpint(policy_decide(rules, &request, &error) ? ALLOWED : error_code(error), ==, rows[i].code);
        g_autoptr(GPtrArray) held = grants_held(rules, (Grantee){DEFAULT_AGENT, &scope});
        g_assert_cmpuint(held->len, ==, rows[i].held != NULL);
        g_assert_cmpstr(held->len ? grant_at(held, 0)->repo : NULL, ==, rows[i].held);
    }
}

static void test_a_run_has_a_budget(void)
{
    g_autoptr(Rules) rules = rules_with(SCHEDULE(""));
    ThreadFacts thread = {.cost_micros = 499};
    Scope scope = {.budget_micros = 500};
    PolicyRequest request =
        completed((PolicyRequest){ACTION_ASK_MODEL, "schedule:s", .thread = &thread, .scope = &scope}, NULL);
    g_autoptr(GError) error = NULL;
    g_assert_true(policy_decide(rules, &request, NULL));
    thread.cost_micros++;
    g_assert_false(policy_decide(rules, &request, &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_BUDGET_EXHAUSTED);
    request.principal = MEMBER;
    g_assert_true(policy_decide(rules, &request, NULL));
}

static void test_a_run_ends_when_its_rights_are_taken_back(void)
{
    static const char *const rules_now[] = {SCHEDULE(", 'repos': ['acme/*'], 'access': 'write'"),
                                            SCHEDULE(", 'repos': ['acme/shop']"),
                                            SCHEDULE(", 'repos': ['acme/docs'], 'access': 'write'"), NULL};
    json_auto_t *shop = json_pack("[s]", "acme/shop");
    Scope scope = {shop, .write = true};
    PolicyRequest request = completed((PolicyRequest){ACTION_ASK_MODEL, "schedule:s", .scope = &scope}, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rules_now); i++) {
        g_autoptr(Rules) rules = rules_with(rules_now[i]);
        g_assert_cmpint(policy_decide(rules, &request, NULL), ==, i == 0);
    }
}

/* For each action and each fact that can refuse it: leaving that fact out refuses it too. */
static void test_a_missing_fact_never_passes(void)
{
    g_autoptr(Rules) rules = rules_with("{'format': 2, 'roles': {'member': []}}");
    g_autoptr(Rules) ownerless = rules_with("{'people': {}}");
    const PolicyRequest bad = {ACTION_NONE,
                               MEMBER,
                               "gone",
                               "old/x",
                               LIST("old/x"),
                               &off,
                               &early,
                               &(Spending){1000000, 60000, 2},
                               ownerless,
                               &(Audience){.channel = "C09"},
                               LIST(ADMIN),
                               NULL,
                               &(McpFacts){"gone", .tool = "put"},
                               &orphan,
                               .branch = &(BranchFacts){0},
                               &by_stranger};
    unsigned refusals = 0;
    for (Action action = ACTION_WORK; action < ACTION_COUNT; action++) {
        const PolicyRequest good = completed((PolicyRequest){action, .principal = ADMIN}, rules);
        g_assert_true(policy_decide(rules, &good, NULL));
        for (size_t at = offsetof(PolicyRequest, principal); at < sizeof good; at += sizeof(void *)) {
            PolicyRequest request = good;
            memcpy((char *)&request + at, (const char *)&bad + at, sizeof(void *));
            bool matters = !policy_decide(rules, &request, NULL);
            memset((char *)&request + at, 0, sizeof(void *));
            g_assert_cmpint(policy_decide(rules, &request, NULL), ==, !matters);
            refusals += matters;
        }
    }
    g_assert_cmpuint(refusals, >, ACTION_COUNT);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/policy/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    g_test_add_func("/policy/a-missing-fact-never-passes", test_a_missing_fact_never_passes);
    g_test_add_func("/policy/a-scope-only-narrows", test_a_scope_only_narrows);
    g_test_add_func("/policy/a-run-has-a-budget", test_a_run_has_a_budget);
    g_test_add_func("/policy/a-run-ends-when-its-rights-are-taken-back",
                    test_a_run_ends_when_its_rights_are_taken_back);
    return g_test_run();
}
