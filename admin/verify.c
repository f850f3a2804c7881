#include "admin/verify.h"

#include "admin/api.h"
#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/text.h"
#include "bot/agent/agent.h"
#include "bot/config/grants.h"
#include "bot/policy/authorize.h"
#include "bot/repos/coding.h"
#include "bot/store/history.h"

#define FACT "verification"
enum { MAX_DETAIL = 2000 };

typedef struct {
    const char *key, *title;
    const char *command; /* the first is followed by the repository */
    const char *refusal; /* the code that means success, if the step must be refused */
    bool optional;       /* skipped if the repository has no such recipe */
} Step;

static const Step steps[] = {
    {"clone", "Clone a granted repository", .command = "!repo "},
    {"install", "Install its dependencies", "!setup", .optional = true},
    {"test", "Run its tests", "!test", .optional = true},
    {"serve", "Start its dev server", "!dev", .optional = true},
    {"screenshot", "Take a screenshot", .command = "!shot"},
    {"refuse", "Refuse a repository that is not granted", "!repo thimble.invalid/not-granted",
     .refusal = "repo_not_granted"},
};

/* With no dev server to show, the browser is proved on a listing of the checkout. */
static const char listing_server[] = "!run python3 -m http.server 8000 --bind 127.0.0.1 >/dev/null 2>&1 &";

static bool submit(Bot *bot, const json_t *record, const char *key, const char *text, GError **error)
{
    const Incoming incoming = {.surface = "playground",
                               .address = json_get_text(record, "address", ""),
                               .agent = json_get_text(record, "agent", NULL),
                               .key = key,
                               .from = principal_named(json_get_text(record, "person", ""), "Verify", NULL),
                               .text = text};
    return agent_submit(bot->agent, &incoming, error);
}

/* A stop drops a waiting message, which then never gets a turn. */
static json_t *answer_to(Bot *bot, const json_t *record, const char *key, GError **error)
{
    return store_row(bot->store, error,
                     "SELECT m.thread, iif(m.turn IS NULL AND m.state != 'waiting', 'stopped', outcome) AS outcome,"
                     " result ->> '$.refusal.code' AS code, posts.text FROM threads"
                     " JOIN messages AS m ON m.thread = threads.id LEFT JOIN turns ON turns.id = m.turn"
                     " LEFT JOIN steps ON steps.turn = m.turn LEFT JOIN posts ON posts.thread = m.thread"
                     " AND posts.key = 'turn-' || m.turn || '-answer'"
                     " WHERE threads.surface = 'playground' AND address = ? AND m.key = ?",
                     sql_text(json_get_text(record, "address", "")), sql_text(key));
}

static const char *judge(const Step *step, const json_t *answer)
{
    const char *outcome = json_get_text(answer, "outcome", NULL);
    const char *code = json_get_text(answer, "code", "");
    if (!outcome)
        return "running";
    if (step->refusal ? g_str_equal(code, step->refusal) : g_str_equal(outcome, "done"))
        return "passed";
    return step->optional && g_str_equal(code, "not_configured") ? "skipped" : "failed";
}

/* Submits the step unless that was done before, and returns its state. */
static const char *advance_step(Bot *bot, json_t *record, size_t index, GError **error)
{
    const Step *step = &steps[index];
    g_autofree char *text = g_strconcat(step->command, index == 0 ? json_get_text(record, "repo", "") : NULL, NULL);
    json_auto_t *answer = answer_to(bot, record, step->key, error);
    if (json_is_null(answer))
        answer = submit(bot, record, step->key, text, error) ? answer_to(bot, record, step->key, error) : NULL;
    if (!answer)
        return NULL;
    const char *state = judge(step, answer);
    if (g_str_equal(step->key, "serve") && g_str_equal(state, "skipped") &&
        !submit(bot, record, "listing", listing_server, error))
        return NULL;
    g_autofree char *detail = text_head_tail(json_get_text(answer, "text", ""), MAX_DETAIL);
    json_object_set(record, "thread", json_object_get(answer, "thread"));
    json_array_set_new(json_object_get(record, "steps"), index,
                       json_pack("{s:s, s:s, s:s}", "title", step->title, "state", state, "detail", detail));
    return state;
}

static void record_verdict(Bot *bot, json_t *record, const char *failed_step)
{
    g_autoptr(GError) refusal = NULL;
    if (failed_step)
        fail(&refusal, ERROR_FAILED, "this step failed: %s", failed_step);
    json_object_set_new(record, "state", json_string(failed_step ? "failed" : "passed"));
    history_record(bot->store, &(HistoryEntry){.thread = json_get_int(record, "thread", 0),
                                               .actor = json_get_text(record, "person", ""),
                                               .action = "sandbox.verified",
                                               .subject = json_get_text(record, "repo", ""),
                                               .refusal = refusal});
}

static bool advance(Bot *bot, json_t *record, GError **error)
{
    const char *failed_step = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(steps) && !failed_step; i++) {
        const char *state = advance_step(bot, record, i, error);
        if (!state || g_str_equal(state, "running"))
            return state && store_set_fact(bot->store, FACT, record, error);
        if (g_str_equal(state, "failed"))
            failed_step = steps[i].title;
    }
    record_verdict(bot, record, failed_step);
    return store_set_fact(bot->store, FACT, record, error);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

json_t *verification_advance(Bot *bot, GError **error)
{
    HOLD(&lock);
    json_auto_t *record = store_fact(bot->store, FACT, error);
    bool running = g_str_equal(json_get_text(record, "state", ""), "running");
    return !running || advance(bot, record, error) ? json_steal(&record) : NULL;
}

static json_t *follow(ApiCall *call, GError **error)
{
    return verification_advance(call->bot, error);
}

static json_t *choose_grant(ApiCall *call, GError **error)
{
    const char *wanted = json_get_text(call->args, "repo", NULL);
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    const GPtrArray *grants = rules->grants;
    for (size_t i = 0; i < grants->len; i++) {
        const char *agent = grant_at(grants, i)->agent;
        const char *repo = wanted ? wanted : grant_at(grants, i)->repo;
        g_autoptr(Grant) grant = authorize_repo(call->bot->config, agent, repo, false, NULL);
        if (grant)
            return json_pack("{s:s, s:s}", "repo", grant->name, "agent", agent);
    }
    if (wanted)
        return or_null(fail(error, ERROR_REPO_NOT_GRANTED, "%.200s is not granted to any agent", wanted));
    return or_null(fail(error, ERROR_REPO_NOT_CHOSEN,
                        "only whole owners are granted" NEXT_STEP "Name the repository to verify with."));
}

static json_t *begin(ApiCall *call, GError **error)
{
    json_auto_t *record = coding_check_on(call->bot->repos, call->wait, error) ? choose_grant(call, error) : NULL;
    if (!record)
        return NULL;
    g_autofree char *suffix = text_random_hex(4);
    json_t *waiting = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        json_array_append_new(waiting,
                              json_pack("{s:s, s:s, s:s}", "title", steps[i].title, "state", "waiting", "detail", ""));
    json_object_update_new(record,
                           json_pack("{s:s+, s:s, s:I, s:s, s:o}", "address", "verify-", suffix, "person", call->actor,
                                     "started_ms", (json_int_t)now_ms(), "state", "running", "steps", waiting));
    HOLD(&lock);
    bool begun = advance(call->bot, record, error) &&
                 store_exec(call->bot->store, error, "UPDATE threads SET title = 'Verify ' || ? WHERE id = ?",
                            sql_text(json_get_text(record, "repo", "")), sql_int(json_get_int(record, "thread", 0)));
    return begun ? json_steal(&record) : NULL;
}

const ApiRoute verify_routes[] = {
    {"sandbox.verify", FOR_ADMINS, "repo", .run = begin},
    {"sandbox.verification", FOR_ADMINS, .run = follow},
    {0},
};
