#include "bot/chat/slack/progress.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "bot/chat/slack/messages.h"
#include "bot/chat/slack/outbox_machine.h"
#include "bot/chat/slack/progress_view.h"
#include "bot/chat/slack/retry.h"
#include "bot/config/settings.h"
#include "bot/store/slack_outbox.h"

enum { CLOCK_INTERVALS = 4, REFUSED_PAUSES = 7, REFUSED_FEATURE_MS = 3600 * 1000 };

/* What the store does not keep about a running turn. */
typedef struct {
    ProgressView view;
    bool changed;
    int64_t shown_us;
} Status;

struct ProgressBoard {
    Store *store;
    pthread_mutex_t lock;
    GHashTable *statuses; /* by turn */
    /* Not every app or workspace has these two, so each rests for a while once Slack has refused it. */
    _Atomic int64_t no_plan_until_ms, no_session_until_ms;
};

ProgressBoard *progress_board_new(Store *store)
{
    ProgressBoard *board = g_new(ProgressBoard, 1);
    *board = (ProgressBoard){.store = store,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .statuses = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free)};
    return board;
}

void progress_board_free(ProgressBoard *board)
{
    g_hash_table_unref(board->statuses);
    g_free(board);
}

static void copy_line(char *line, const char *text)
{
    g_autofree char *masked = secret_mask(text ? text : "");
    g_autofree char *bounded = text_one_line(masked, LINE_BYTES);
    g_strlcpy(line, bounded, LINE_BYTES + 1);
}

static void copy_plan(ProgressView *view, const json_t *plan)
{
    view->tasks = MIN(json_array_size(plan), MAX_TASKS);
    for (size_t i = 0; i < view->tasks; i++) {
        const char *state = json_get_text(json_array_get(plan, i), "status", "");
        view->plan[i].state = g_str_equal(state, "complete")      ? TASK_COMPLETE
                              : g_str_equal(state, "in_progress") ? TASK_IN_PROGRESS
                                                                  : TASK_PENDING;
        copy_line(view->plan[i].title, json_get_text(json_array_get(plan, i), "title", ""));
    }
}

void progress_note(ProgressBoard *board, const Progress *progress)
{
    HOLD(&board->lock);
    if (progress->outcome) {
        g_hash_table_remove(board->statuses, &progress->turn);
        return;
    }
    Status *status = g_hash_table_lookup(board->statuses, &progress->turn);
    if (!status) {
        status = g_new0(Status, 1);
        g_hash_table_insert(board->statuses, g_memdup2(&progress->turn, sizeof progress->turn), status);
    }
    copy_line(status->view.step, progress->step);
    copy_line(status->view.detail, progress->detail);
    copy_plan(&status->view, progress->plan);
    status->changed = true;
}

/* Copies the status and marks it as shown if it is time to; otherwise returns the seconds until it is. */
static double claim_status(ProgressBoard *board, int64_t turn, double interval_s, Status *copy)
{
    HOLD(&board->lock);
    Status *status = g_hash_table_lookup(board->statuses, &turn);
    if (!status)
        return interval_s;
    double since_s = (double)(g_get_monotonic_time() - status->shown_us) / G_USEC_PER_SEC;
    double early_s = interval_s * (status->changed ? 1 : CLOCK_INTERVALS) - since_s;
    if (status->shown_us > 0 && early_s > 0)
        return early_s;
    status->shown_us = g_get_monotonic_time();
    status->changed = false;
    *copy = *status;
    return 0;
}

static void mark_unshown(ProgressBoard *board, int64_t turn)
{
    HOLD(&board->lock);
    Status *status = g_hash_table_lookup(board->statuses, &turn);
    if (status)
        status->changed = true;
}

/* One turn's message on its way to Slack. */
typedef struct {
    ProgressBoard *board;
    Store *store;
    SlackApi *api;
    SlackThread place;
    ProgressRow record; /* borrows from the stored row, and from `new_ts` */
    char *new_ts;
    Status status;
} ProgressMessage;

static char *message_key(const ProgressRow *record)
{
    return g_strdup_printf("progress-%" PRId64 "-%" PRId64, record->turn, record->tried_ms);
}

static bool search(ProgressMessage *message, GError **error)
{
    const ProgressRow *record = &message->record;
    if (slack_settling_s(message->api, record->tried_ms) > 0)
        return fail(error, ERROR_RATE_LIMITED, "Slack may still be working on the last attempt");
    g_autofree char *key = message_key(record);
    return slack_find_post(message->api, &message->place, key, record->tried_ms, PRIORITY_NO_WAIT, &message->new_ts,
                           error);
}

static bool update(ProgressMessage *message, const char *line, json_t *blocks, GError **error)
{
    json_t *args = json_pack("{ss ss so sO}", "channel", message->place.channel, "ts", message->record.ts, "text",
                             slack_summary(line), "blocks", blocks);
    /* Taking a spent Stop button away comes before other turns' clocks. */
    Priority priority = message->record.outcome ? PRIORITY_NO_WAIT : PRIORITY_SPARE | PRIORITY_NO_WAIT;
    json_auto_t *reply = slack_call_take(message->api, "chat.update", args, priority, error);
    return reply != NULL;
}

static bool post(ProgressMessage *message, const char *line, json_t *blocks, GError **error)
{
    g_autofree char *key = message_key(&message->record);
    g_free(message->new_ts);
    message->new_ts = slack_post(message->api, &message->place, &(SlackMessage){key, line, .blocks = blocks},
                                 PRIORITY_SPARE | PRIORITY_NO_WAIT, error);
    return message->new_ts != NULL;
}

/* Sends the plan as Slack's own block, or else as lines. */
static bool send_view(ProgressMessage *message, bool (*send)(ProgressMessage *, const char *, json_t *, GError **),
                      GError **error)
{
    const ProgressView *view = &message->status.view;
    g_autofree char *line = progress_headline(view, &message->record);
    bool native = view->tasks > 0 && now_ms() >= message->board->no_plan_until_ms;
    json_auto_t *blocks = progress_blocks(view, &message->record, line, native);
    g_autoptr(GError) problem = NULL;
    if (send(message, line, blocks, &problem))
        return true;
    if (!native || !error_is(problem, ERROR_INVALID))
        return fail_take(error, &problem);
    json_auto_t *plain = progress_blocks(view, &message->record, line, false);
    if (!send(message, line, plain, error))
        return false;
    message->board->no_plan_until_ms = now_ms() + REFUSED_FEATURE_MS;
    return true;
}

static AttemptResult failure_of(const GError *problem)
{
    return slack_may_retry(problem) ? ATTEMPT_UNCERTAIN : ATTEMPT_REFUSED;
}

static AttemptResult perform(ProgressMessage *message, ProgressState state, GError **error)
{
    ProgressRow *record = &message->record;
    switch (state.action) {
    case PROGRESS_SEARCH:
        return !search(message, error) ? ATTEMPT_UNCERTAIN : message->new_ts ? ATTEMPT_OK : ATTEMPT_ABSENT;
    case PROGRESS_UPDATE:
        return send_view(message, update, error) ? ATTEMPT_OK : failure_of(*error);
    case PROGRESS_POST:
        return send_view(message, post, error)        ? ATTEMPT_OK
               : error_is(*error, ERROR_RATE_LIMITED) ? ATTEMPT_ABSENT
                                                      : failure_of(*error);
    case PROGRESS_RECORD:
        record->ts = NULL;
        record->tried_ms = now_ms();
        record->replaced = state.replaced;
        return slack_progress_save(message->store, record, error) ? ATTEMPT_OK : ATTEMPT_UNCERTAIN;
    case PROGRESS_SAVE_TS:
        record->ts = message->new_ts;
        return slack_progress_save(message->store, record, error) ? ATTEMPT_OK : ATTEMPT_UNCERTAIN;
    case PROGRESS_ROLL_BACK:
    case PROGRESS_FORGET:
        return slack_progress_delete(message->store, record->turn, error) ? ATTEMPT_OK : ATTEMPT_UNCERTAIN;
    default:
        g_assert_not_reached();
    }
}

static bool publish(ProgressMessage *message, GError **error)
{
    const ProgressRow *record = &message->record;
    ProgressRecord known = record->ts             ? PROGRESS_POSTED
                           : record->tried_ms > 0 ? PROGRESS_MAYBE_POSTED
                                                  : PROGRESS_NEVER_POSTED;
    ProgressState state = progress_start(known, record->outcome != NULL, record->replaced);
    g_autoptr(GError) last_problem = NULL;
    while (!progress_is_final(state)) {
        GError *problem = NULL;
        state = progress_next(state, perform(message, state, &problem));
        if (problem) {
            g_clear_error(&last_problem);
            last_problem = problem;
        }
    }
    g_clear_pointer(&message->new_ts, g_free);
    return state.action == PROGRESS_DONE || fail_take(error, &last_problem);
}

/* Slack lets a state lapse by itself, so one that is lost is not sent again. */
static void set_session_state(const ProgressMessage *message, const char *state)
{
    if (now_ms() < message->board->no_session_until_ms)
        return;
    json_t *args = json_pack("{ss ss ss}", "channel_id", message->place.channel, "thread_ts", message->place.root,
                             "status", state);
    g_autoptr(GError) problem = NULL;
    json_auto_t *reply = slack_call_take(message->api, "agents.sessions.setStatus", args, PRIORITY_NO_WAIT, &problem);
    if (!reply && !slack_may_retry(problem))
        message->board->no_session_until_ms = now_ms() + REFUSED_FEATURE_MS;
}

static double show_turn(ProgressBoard *board, SlackApi *api, const Thread *thread, const ProgressRow *row)
{
    ProgressMessage message = {
        .board = board, .store = board->store, .api = api, .place = slack_thread_at(thread->address), .record = *row};
    double interval_s = (double)setting_number(api->config, SETTING_slack_progress_ms) / 1000;
    if (row->outcome) {
        copy_plan(&message.status.view, row->plan);
    } else {
        /* A turn that is over in a moment needs no message. */
        double young_s = interval_s / 2 - (double)(now_ms() - row->started_ms) / 1000;
        double early_s =
            young_s > 0 ? MIN(young_s, interval_s) : claim_status(board, row->turn, interval_s, &message.status);
        if (early_s > 0)
            return early_s;
    }
    g_autoptr(GError) error = NULL;
    if (publish(&message, &error)) {
        if (row->outcome ? row->tried_ms > 0 : !row->ts)
            set_session_state(&message, row->outcome ? "active" : "processing");
        return row->outcome ? WORK_DONE : interval_s;
    }
    if (!error_is(error, ERROR_RATE_LIMITED) && wait_check(api->wait, NULL))
        log_warn("progress in Slack's thread %s has to wait: %s", thread->address, error->message);
    mark_unshown(board, row->turn);
    return retry_pause(api->config, slack_may_retry(error) ? 1 : REFUSED_PAUSES);
}

double progress_show(ProgressBoard *board, SlackApi *api, const Thread *thread)
{
    g_autoptr(GPtrArray) rows = slack_progress_list(board->store, thread->id, NULL);
    double soonest_s = rows ? WORK_DONE : WORK_FAILED;
    for (guint i = 0; rows && i < rows->len; i++) {
        double again_s = show_turn(board, api, thread, rows->pdata[i]);
        if (again_s >= 0 && (soonest_s < 0 || again_s < soonest_s))
            soonest_s = again_s;
    }
    return soonest_s;
}
