#include "bot/agent/runner.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "base/secret.h"
#include "base/text.h"
#include "bot/agent/early_start.h"
#include "bot/agent/go_on.h"
#include "bot/agent/instant.h"
#include "bot/agent/loop.h"
#include "bot/agent/revise.h"
#include "bot/agent/state.h"
#include "bot/agent/turn_access.h"
#include "bot/config/settings.h"
#include "bot/conversation/posts.h"
#include "bot/policy/authorize.h"
#include "bot/repos/spares/spares.h"
#include "bot/review/pulls/pulls.h"
#include "bot/review/receipts/receipts.h"
#include "bot/store/history.h"
#include "bot/store/outage.h"
#include "bot/workspaces/workspaces.h"

enum { MAX_NOTED_ANSWER = 3000, STORE_RETRY_S = 3 };

typedef struct {
    Agent *agent;
    Turn turn;
    const char *command; /* a direct command's text; NULL for words to the model */
    const char *message_key;
    EarlyStart *early;
    Access access;

    /* How the work came back. With both, the answer explains the refusal. */
    char *answer;
    char *for_model; /* a direct command's result, if the answer leaves it out */
    GError *refusal;
    bool failed;
    bool gave_up;
} Run;

static void forget_result(Run *run)
{
    g_clear_pointer(&run->answer, g_free);
    g_clear_pointer(&run->for_model, g_free);
    g_clear_error(&run->refusal);
    access_clear(&run->access);
    run->access = (Access){0};
    run->failed = false;
}

static void run_clear(Run *run)
{
    forget_result(run);
    json_decref(run->turn.plan);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

/* A turn that was cut short says why, and what it had already pushed, whatever error that caused further in. */
static void explain_cut(Run *run)
{
    const Turn *turn = &run->turn;
    if (!(run->refusal || run->failed) || !cancel_is_triggered(turn->wait.cancel) || turn_is_suspended(turn))
        return;
    forget_result(run);
    wait_check(turn->wait, &run->refusal);
    g_autofree char *pushed = instant_describe_pushed(run->agent, turn->thread);
    bool stopped = error_is(run->refusal, ERROR_STOPPED);
    g_autofree char *why = stopped ? g_strdup("Stopped.") : post_format_refusal(run->refusal);
    const char *jobs = stopped && instant_has_jobs(run->agent, turn->thread)
                           ? "\n\nBackground jobs are still running. Say `stop` again to end them too."
                           : NULL;
    run->answer = g_strconcat(why, stopped ? " " : "\n\n", pushed, jobs, NULL);
}

static TurnEvent judge_result(Run *run)
{
    explain_cut(run);
    return turn_event_after(turn_work_result(&run->turn, run->refusal, run->failed));
}

static bool post_answer(const Run *run, const char *text, GError **error)
{
    g_autofree char *key = g_strdup_printf("turn-%" PRId64 "-answer", run->turn.id);
    /* A turn of the model's has posted the refusal by itself. */
    json_auto_t *buttons = run->command || run->refusal ? turn_access_buttons(&run->access) : NULL;
    g_autofree char *record = NULL;
    bool is_the_models = !run->command && !run->refusal;
    return !*text ||
           ((!is_the_models || receipts_write_turn_record(run->agent->receipts, &run->turn, text, &record, error)) &&
            post_add(run->agent->conversations, run->turn.thread,
                     &(Post){.key = key, .text = text, .buttons = buttons, .record = record}, error));
}

static bool store_count(const Run *run, GError **error)
{
    return turn_set_stalled_starts(run->agent->store, run->turn.id, run->turn.state.stalled_starts, error);
}

static char *find_answer(Run *run, GError **error)
{
    Agent *agent = run->agent;
    Turn *turn = &run->turn;
    turn_progress(turn, "Starting", NULL);
    run->access = turn_access_find(agent->tools, turn);
    if (run->access.refusal && !run->command && !turn_access_talk_only(agent->tools, turn, &run->access, error))
        return NULL;
    run->early = run->command ? NULL : early_start_begin(agent->tools, turn);
    pulls_look_before_turn(agent->pulls, turn);
    if (!authorize(agent->config, error, ACTION_WORK, .agent = turn->thread->agent))
        return NULL;
    if (!run->command)
        return go_on_take_receipt(agent, turn, run->message_key, error) ? loop_run(&agent->loop, turn, error) : NULL;
    g_autoptr(Secret) typed = typed_restore(agent->typed, turn->thread->address, run->message_key, run->command, error);
    g_autofree char *answer =
        typed ? command_run(agent->tools, turn, typed, &run->failed, &run->for_model, error) : NULL;
    return answer && go_on_after_command(agent, turn, run->failed, error) ? g_steal_pointer(&answer) : NULL;
}

static TurnEvent work(Run *run, bool alone)
{
    Agent *agent = run->agent;
    Turn *turn = &run->turn;
    if ((!alone || last_start_await(agent->last_starts, turn, &run->refusal)) && store_count(run, &run->refusal))
        run->answer = find_answer(run, &run->refusal);
    if (run->answer && !run->refusal && !run->access.refusal &&
        !turn_access_check_answer(agent->tools, turn, &run->refusal))
        g_clear_pointer(&run->answer, g_free);
    TurnEvent event = judge_result(run);
    /* The answer to a direct command comes at once. Its turn stays open, so that the terminal shows the receipt. */
    bool closes = event != EVENT_SHUTDOWN && event != EVENT_STORE_FAILED;
    if (closes && run->command && run->answer && receipts_are_awaited(agent->receipts, turn) &&
        post_answer(run, run->answer, NULL))
        receipts_await(agent->receipts, turn, NULL);
    return event;
}

/* Touches neither the transcript nor the workspace, since either may be what crashes. */
static TurnEvent give_up(Run *run)
{
    run->gave_up = true;
    log_error("giving up turn %" PRId64 " of thread %" PRId64 ": it finished no step in %d starts", run->turn.id,
              run->turn.thread->id, MAX_STALLED_STARTS);
    fail(&run->refusal, ERROR_TURN_KEEPS_CRASHING,
         "Thimble went down %d times in a row while this turn was running, and the turn finished no step in that "
         "time, so it has been ended",
         MAX_STALLED_STARTS);
    return judge_result(run);
}

/* What the model would not otherwise learn of this turn, or NULL. */
static char *write_note(const Run *run, const char *answer)
{
    if (!run->command)
        return run->gave_up ? loop_describe_failure(run->refusal) : NULL;
    g_autofree char *typed = text_one_line(run->command, 200);
    g_autofree char *shown = text_head_tail(answer, MAX_NOTED_ANSWER);
    return g_strdup_printf("The direct command \"%s\" has already been answered:\n%s", typed, run->for_model ?: shown);
}

/* The command's message may have been edited or deleted while it ran. */
static bool follow_revision(const Run *run, GError **error)
{
    g_autoptr(Message) message = NULL;
    if (run->command && !message_of_turn(run->agent->store, run->turn.id, &message, error))
        return false;
    return !message || g_str_equal(message->text, run->command) ||
           revise_erase_command(run->agent->store, run->turn.id, error);
}

static bool store_ending(const Run *run, GError **error)
{
    Store *store = run->agent->store;
    const Turn *turn = &run->turn;
    g_autofree char *text = run->answer ? g_strdup(run->answer) : post_format_refusal(run->refusal);
    g_autofree char *note = write_note(run, text);
    g_autoptr(Transaction) transaction = store_begin(store, error);
    if (!transaction)
        return false;
    if (run->refusal)
        history_record(store, &(HistoryEntry){.thread = turn->thread->id,
                                              .actor = turn->requester.id,
                                              .action = "turn",
                                              .subject = run->command,
                                              .refusal = run->refusal});
    return post_answer(run, text, error) && (!note || thread_note(store, turn->thread->id, note, error)) &&
           turn_close(store, turn->id, turn->state.outcome, error) && follow_revision(run, error) &&
           store_commit(transaction, error);
}

static TurnEvent close_turn(Run *run)
{
    g_autoptr(GError) error = NULL;
    run->turn.store_failures = store_outage_failures();
    if (store_ending(run, &error)) {
        turn_progress_end(&run->turn);
        return EVENT_CLOSED;
    }
    log_error("closing turn %" PRId64 ": %s", run->turn.id, error->message);
    if (!run->answer || turn_awaits_store(&run->turn) || error_is(error, ERROR_DISK_FULL))
        return EVENT_STORE_FAILED;
    /* Waiting would not help, and the thread must hear something. */
    forget_result(run);
    fail_take(&run->refusal, &error);
    fail_prefix(&run->refusal, "the answer could not be posted");
    return EVENT_FAILED;
}

static void release_workspace(Run *run)
{
    Agent *agent = run->agent;
    store_be_patient(NULL);
    early_start_end(g_steal_pointer(&run->early));
    workspace_release(agent->workspaces, &run->turn.thread->workspace);
    spares_nudge(agent->spares);
    receipts_wake(agent->receipts);
}

static TurnEvent await_store(Run *run)
{
    log_warn("turn %" PRId64 " waits for the store", run->turn.id);
    release_workspace(run);
    Wait wait = wait_forever(run->agent->closing);
    bool writable = wait_sleep(STORE_RETRY_S, wait, NULL) && store_await_writable(run->agent->store, wait);
    return writable ? EVENT_STORE_RECOVERED : EVENT_SHUTDOWN;
}

static TurnEvent perform(Run *run, TurnAction action)
{
    Turn *turn = &run->turn;
    if (action == DO_AWAIT_STORE)
        return await_store(run);
    store_be_patient(&turn->wait);
    if (action == DO_CLOSE)
        return close_turn(run);
    forget_result(run);
    turn->wait = wait_seconds((double)setting_number(run->agent->config, SETTING_turn_max_s), turn->wait.cancel);
    turn->store_failures = store_outage_failures();
    return action == DO_GIVE_UP ? give_up(run) : work(run, action == DO_RUN_ALONE);
}

static void run_to_end(Run *run, TurnEvent first)
{
    TurnAction action = turn_advance(&run->turn.state, first);
    while (action != DO_NOTHING && action != DO_SUSPEND)
        action = turn_advance(&run->turn.state, perform(run, action));
    g_autoptr(GError) error = NULL;
    if (action == DO_SUSPEND && !store_count(run, &error))
        log_warn("suspending turn %" PRId64 ": %s", run->turn.id, error->message);
    release_workspace(run);
}

bool runner_run(Agent *agent, const TurnRow *row, TurnEvent first, Cancel *cancel, GError **error)
{
    g_autoptr(Thread) thread = thread_get(agent->store, row->thread, error);
    g_autoptr(Message) message = NULL;
    if (!thread || !message_of_turn(agent->store, row->id, &message, error))
        return false;
    if (!message || !message->person)
        return fail(error, ERROR_FAILED, "turn %" PRId64 " has no message from anyone", row->id);
    if (row->stop) {
        g_autoptr(GError) reason = NULL;
        fail_from_json(&reason, row->stop);
        cancel_trigger(cancel, reason);
    }
    g_auto(Run) run = {.agent = agent,
                       .command = message->kind == MESSAGE_COMMAND ? message->text : NULL,
                       .message_key = message->key,
                       .turn = {.conversations = agent->conversations,
                                .thread = thread,
                                .id = row->id,
                                .started_ms = row->started_ms,
                                .state = {PHASE_STORED, row->stalled_starts, TURN_OPEN},
                                .requester = principal_named(message->person, message->name ?: "", message->email),
                                .wait = {.cancel = cancel},
                                .plan = json_incref(row->plan)}};
    run_to_end(&run, first);
    typed_forget(agent->typed, thread->address, message->key);
    return true;
}
