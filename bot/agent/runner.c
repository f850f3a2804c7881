#include "bot/agent/runner.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/early_start.h"
#include "bot/agent/instant.h"
#include "bot/agent/loop.h"
#include "bot/agent/state.h"
#include "bot/config/settings.h"
#include "bot/conversation/posts.h"
#include "bot/policy/authorize.h"
#include "bot/repos/spares/spares.h"
#include "bot/review/pulls/pulls.h"
#include "bot/review/receipts/receipts.h"
#include "bot/store/history.h"
#include "bot/store/outage.h"
#include "bot/workspaces/workspaces.h"

enum { MAX_NOTED_ANSWER = 3000 };

typedef struct {
    char *answer;
    GError *refusal;
    bool failed;
} Ending;

static void ending_clear(Ending *ending)
{
    g_free(ending->answer);
    g_clear_error(&ending->refusal);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ending, ending_clear)

static json_t *open_turn(Store *store, int64_t thread, GError **error)
{
    return store_row(store, error,
                     "SELECT turns.id, plan, stop, started_ms, kind, person, name, email, text FROM turns"
                     " JOIN messages ON messages.id = message WHERE turns.thread = ? AND outcome IS NULL",
                     sql_int(thread));
}

json_t *runner_next_turn(Agent *agent, int64_t thread, GError **error)
{
    Store *store = agent->store;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    json_t *unfinished = transaction ? open_turn(store, thread, error) : NULL;
    if (!json_is_null(unfinished))
        return unfinished;
    json_auto_t *started =
        store_row(store, error,
                  "INSERT INTO turns (thread, message, started_ms) SELECT thread, id, ? FROM messages"
                  " WHERE thread = ? AND " MESSAGE_AWAITS_TURN " ORDER BY id LIMIT 1 RETURNING id, message",
                  sql_int(now_ms()), sql_int(thread));
    if (!json_is_object(started))
        return json_steal(&started);
    if (!store_exec(store, error, "UPDATE messages SET state = 'assigned', turn = ? WHERE id = ?",
                    sql_int(json_get_int(started, "id", 0)), sql_int(json_get_int(started, "message", 0))))
        return NULL;
    json_auto_t *turn = open_turn(store, thread, error);
    return turn && store_commit(transaction, error) ? json_steal(&turn) : NULL;
}

/* A turn that was cut short says why, and what it had already pushed, whatever error that caused further in. */
static void explain_cut(Agent *agent, const Turn *turn, Ending *ending)
{
    g_autoptr(GError) reason = NULL;
    if (!(ending->refusal || ending->failed) || !cancel_is_triggered(turn->wait.cancel))
        return;
    wait_check(turn->wait, &reason);
    g_autofree char *pushed = instant_describe_pushed(agent, turn->thread);
    bool stopped = error_is(reason, ERROR_STOPPED);
    g_autofree char *why = stopped ? g_strdup("Stopped.") : post_format_refusal(reason);
    const char *jobs = stopped && instant_has_jobs(agent, turn->thread)
                           ? "\n\nBackground jobs are still running. Say `stop` again to end them too."
                           : NULL;
    ending_clear(ending);
    *ending = (Ending){.answer = g_strconcat(why, stopped ? " " : "\n\n", pushed, jobs, NULL),
                       .refusal = g_steal_pointer(&reason)};
}

static const char *outcome_of(const Ending *ending)
{
    if (error_is(ending->refusal, ERROR_STOPPED))
        return "stopped";
    return ending->refusal || ending->failed ? "failed" : "done";
}

static bool note_command(Agent *agent, const Turn *turn, const char *command, const char *answer, GError **error)
{
    g_autofree char *typed = text_one_line(command, 200);
    g_autofree char *shown = text_head_tail(answer, MAX_NOTED_ANSWER);
    g_autofree char *note = g_strdup_printf("The direct command \"%s\" has already been answered:\n%s", typed, shown);
    return thread_note(agent->store, turn->thread->id, note, error);
}

static bool post_answer(Agent *agent, const Turn *turn, const char *text, GError **error)
{
    g_autofree char *key = g_strdup_printf("turn-%" PRId64 "-answer", turn->id);
    return !*text || post_add(agent->conversations, turn->thread, &(Post){.key = key, .text = text}, error);
}

/* The answer to a direct command comes at once. Its turn then stays open, so that the terminal shows the receipt. */
static void await_receipts(Agent *agent, Turn *turn, const Ending *ending)
{
    if (ending->answer && receipts_are_awaited(agent->receipts, turn) && post_answer(agent, turn, ending->answer, NULL))
        receipts_await(agent->receipts, turn, RECEIPTS_WAIT_UNTIL_NEXT_MESSAGE, NULL);
}

static bool store_ending(Agent *agent, const Turn *turn, const char *command, const Ending *ending, GError **error)
{
    g_autofree char *text = ending->answer ? g_strdup(ending->answer) : post_format_refusal(ending->refusal);
    g_autoptr(Transaction) transaction = store_begin(agent->store, error);
    if (!transaction)
        return false;
    if (ending->refusal)
        history_record(agent->store, &(HistoryEntry){.thread = turn->thread->id,
                                                     .actor = turn->requester.id,
                                                     .action = "turn",
                                                     .subject = command,
                                                     .refusal = ending->refusal});
    return post_answer(agent, turn, text, error) && (!command || note_command(agent, turn, command, text, error)) &&
           store_exec(agent->store, error, "UPDATE turns SET outcome = ?, ended_ms = ? WHERE id = ?",
                      sql_text(outcome_of(ending)), sql_int(now_ms()), sql_int(turn->id)) &&
           store_commit(transaction, error);
}

static bool run_to_end(Agent *agent, Turn *turn, const char *command, GError **error)
{
    g_auto(Ending) ending = {0};
    turn_progress(turn, "Starting", NULL);
    pulls_look_before_turn(agent->pulls, turn);
    if (authorize(agent->config, &ending.refusal, ACTION_WORK, .agent = turn->thread->agent))
        ending.answer = command ? command_run(agent, turn, command, &ending.failed, &ending.refusal)
                                : loop_run(agent, turn, &ending.refusal);
    if (ending.refusal && turn_is_suspended(turn))
        return wait_check(turn->wait, error);
    /* A store that cannot be written is no reason to give up: the turn runs again once it can. */
    if (ending.refusal && turn_awaits_store(turn))
        return fail_take(error, &ending.refusal);
    if (!turn_is_suspended(turn))
        explain_cut(agent, turn, &ending);
    if (command)
        await_receipts(agent, turn, &ending);
    if (!store_ending(agent, turn, command, &ending, error))
        return false;
    turn_progress_end(turn, outcome_of(&ending));
    return true;
}

bool runner_run(Agent *agent, Thread *thread, const json_t *row, Cancel *cancel, GError **error)
{
    if (json_is_object(json_object_get(row, "stop"))) {
        g_autoptr(GError) reason = NULL;
        fail_from_json(&reason, json_object_get(row, "stop"));
        cancel_trigger(cancel, reason);
    }
    json_t *plan = json_object_get(row, "plan");
    Turn turn = {.conversations = agent->conversations,
                 .thread = thread,
                 .id = json_get_int(row, "id", 0),
                 .started_ms = json_get_int(row, "started_ms", 0),
                 .requester = principal_named(json_get_text(row, "person", ""), json_get_text(row, "name", ""),
                                              json_get_text(row, "email", NULL)),
                 .wait = wait_seconds((double)setting_number(agent->config, SETTING_turn_max_s), cancel),
                 .plan = json_is_array(plan) ? json_incref(plan) : NULL};
    turn.store_failures = store_outage_failures();
    bool is_command = g_str_equal(json_get_text(row, "kind", ""), "command");
    EarlyStart *early = is_command ? NULL : early_start_begin(agent, &turn);
    store_be_patient(&turn.wait);
    bool ended = run_to_end(agent, &turn, is_command ? json_get_text(row, "text", "") : NULL, error);
    store_be_patient(NULL);
    early_start_end(agent, early);
    workspace_release(agent->workspaces, &thread->workspace);
    spares_nudge(agent->spares);
    receipts_wake(agent->receipts);
    json_decref(turn.plan);
    return ended;
}
