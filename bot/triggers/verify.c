#include "bot/triggers/verify.h"

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/text.h"
#include "bot/policy/authorize.h"
#include "bot/repos/coding.h"
#include "bot/store/facts.h"
#include "bot/store/history.h"
#include "bot/store/messages.h"
#include "bot/store/turns.h"

#define SURFACE "playground"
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

typedef struct {
    Triggers *triggers;
    json_t *record; /* holds the texts that follow */
    const char *address, *agent, *person, *repo;
    int64_t thread; /* 0 until a step has been looked at */
} Verification;

/* The API and housekeeping both move a verification on. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool submit(const Verification *verification, const char *key, const char *text, GError **error)
{
    const Incoming incoming = {.surface = SURFACE,
                               .address = verification->address,
                               .agent = verification->agent,
                               .key = key,
                               .from = principal_named(verification->person, "Verify", NULL),
                               .text = text};
    return agent_submit(verification->triggers->agent, &incoming, error);
}

/* Submits the step's command, unless that was done before. */
static MessageOutcome *run_step(const Verification *verification, const Step *step, GError **error)
{
    Store *store = verification->triggers->store;
    g_autofree char *text = g_strconcat(step->command, step == steps ? verification->repo : NULL, NULL);
    MessageOutcome *outcome = NULL;
    g_autoptr(Message) message = NULL;
    if (!message_find_at(store, SURFACE, verification->address, step->key, &message, error))
        return NULL;
    if (!message && !(submit(verification, step->key, text, error) &&
                      message_find_at(store, SURFACE, verification->address, step->key, &message, error)))
        return NULL;
    if (message && !message_outcome(store, message->id, &outcome, error))
        return NULL;
    return outcome ? outcome : or_null(fail(error, ERROR_NOT_FOUND, "the verification's thread has been deleted"));
}

typedef enum { STEP_RUNNING, STEP_PASSED, STEP_SKIPPED, STEP_FAILED } StepState;
static const char *const state_names[] = {"running", "passed", "skipped", "failed"};

static StepState judge(const Step *step, const MessageOutcome *outcome)
{
    if (outcome->outcome == TURN_OPEN)
        return STEP_RUNNING;
    if (step->refusal ? g_strcmp0(outcome->refusal_code, step->refusal) == 0 : outcome->outcome == TURN_DONE)
        return STEP_PASSED;
    return step->optional && g_strcmp0(outcome->refusal_code, "not_configured") == 0 ? STEP_SKIPPED : STEP_FAILED;
}

static json_t *describe_step(const Step *step, const char *state, const char *detail)
{
    return json_pack("{s:s, s:s, s:s}", "title", step->title, "state", state, "detail", detail);
}

static bool advance_step(Verification *verification, const Step *step, StepState *state, GError **error)
{
    g_autoptr(MessageOutcome) outcome = run_step(verification, step, error);
    if (!outcome)
        return false;
    *state = judge(step, outcome);
    verification->thread = outcome->thread;
    g_autofree char *detail = text_head_tail(outcome->answer ? outcome->answer : "", MAX_DETAIL);
    json_object_set_new(verification->record, "thread", json_integer(outcome->thread));
    json_array_set_new(json_object_get(verification->record, "steps"), (size_t)(step - steps),
                       describe_step(step, state_names[*state], detail));
    return !g_str_equal(step->key, "serve") || *state != STEP_SKIPPED ||
           submit(verification, "listing", listing_server, error);
}

static void record_verdict(const Verification *verification, const Step *failed)
{
    g_autoptr(GError) refusal = NULL;
    if (failed)
        fail(&refusal, ERROR_FAILED, "this step failed: %s", failed->title);
    json_object_set_new(verification->record, "state", json_string(failed ? "failed" : "passed"));
    history_record(verification->triggers->store, &(HistoryEntry){.thread = verification->thread,
                                                                  .actor = verification->person,
                                                                  .action = "sandbox.verified",
                                                                  .subject = verification->repo,
                                                                  .refusal = refusal});
}

static bool advance(Verification *verification, GError **error)
{
    if (json_unpack(verification->record, "{s:s, s:s, s:s, s:s}", "address", &verification->address, "agent",
                    &verification->agent, "person", &verification->person, "repo", &verification->repo) < 0)
        return fail(error, ERROR_FAILED, "the stored verification is damaged" NEXT_STEP "Begin a new one.");
    StepState state = STEP_PASSED;
    const Step *step = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(steps) && state != STEP_RUNNING && state != STEP_FAILED; i++)
        if (!advance_step(verification, step = &steps[i], &state, error))
            return false;
    if (state != STEP_RUNNING)
        record_verdict(verification, state == STEP_FAILED ? step : NULL);
    return fact_set_document(verification->triggers->store, FACT, verification->record, error);
}

json_t *verification_advance(Triggers *triggers, GError **error)
{
    HOLD(&lock);
    json_auto_t *record = NULL;
    if (!fact_get_document(triggers->store, FACT, &record, error))
        return NULL;
    if (!record)
        return json_null();
    bool running = g_strcmp0(json_get_text(record, "state", NULL), "running") == 0;
    return !running || advance(&(Verification){triggers, .record = record}, error) ? json_steal(&record) : NULL;
}

static json_t *choose_grant(Config *config, const char *wanted, GError **error)
{
    g_autoptr(Rules) rules = rules_get(config);
    const GPtrArray *grants = rules->grants;
    for (size_t i = 0; i < grants->len; i++) {
        const char *agent = grant_at(grants, i)->agent;
        const char *repo = wanted ? wanted : grant_at(grants, i)->repo;
        g_autoptr(Grant) grant = authorize_repo(config, (Grantee){.agent = agent}, repo, false, NULL);
        if (grant)
            return json_pack("{s:s, s:s}", "repo", grant->name, "agent", agent);
    }
    if (wanted)
        return or_null(fail(error, ERROR_REPO_NOT_GRANTED, "%.200s is not granted to any agent", wanted));
    return or_null(fail(error, ERROR_REPO_NOT_CHOSEN,
                        "only whole owners are granted" NEXT_STEP "Name the repository to verify with."));
}

json_t *verification_begin(Triggers *triggers, const char *person, const char *repo, Wait wait, GError **error)
{
    json_auto_t *record =
        coding_check_on(triggers->repos, wait, error) ? choose_grant(triggers->config, repo, error) : NULL;
    if (!record)
        return NULL;
    g_autofree char *suffix = text_random_hex(4);
    json_t *waiting = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        json_array_append_new(waiting, describe_step(&steps[i], "waiting", ""));
    json_object_update_new(record,
                           json_pack("{s:s+, s:s, s:I, s:s, s:o}", "address", "verify-", suffix, "person", person,
                                     "started_ms", (json_int_t)now_ms(), "state", "running", "steps", waiting));
    HOLD(&lock);
    Verification verification = {triggers, .record = record};
    if (!advance(&verification, error))
        return NULL;
    g_autofree char *title = g_strconcat("Verify ", verification.repo, NULL);
    return thread_set_title(triggers->store, verification.thread, title, error) ? json_steal(&record) : NULL;
}
