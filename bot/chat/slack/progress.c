#include "bot/chat/slack/progress.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "bot/chat/slack/click.h"
#include "bot/chat/slack/messages.h"
#include "bot/chat/slack/outbox_machine.h"
#include "bot/chat/slack/retry.h"
#include "bot/config/settings.h"
#include "bot/store/slack_outbox.h"

enum { LINE_BYTES = 200, PLAN_BYTES = 2800, CLOCK_INTERVALS = 4, REFUSED_PAUSES = 7 };

/* What the store does not keep about a running turn. */
typedef struct {
    char step[LINE_BYTES + 1], detail[LINE_BYTES + 1], plan[PLAN_BYTES + 1];
    bool changed;
    int64_t shown_us;
} Status;

struct ProgressBoard {
    Store *store;
    pthread_mutex_t lock;
    GHashTable *statuses; /* by turn */
};

ProgressBoard *progress_board_new(Store *store)
{
    ProgressBoard *board = g_new(ProgressBoard, 1);
    *board = (ProgressBoard){store, PTHREAD_MUTEX_INITIALIZER,
                             g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free)};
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

static void copy_plan(Status *status, const json_t *plan)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(plan); i++) {
        const char *state = json_get_text(json_array_get(plan, i), "status", "");
        const char *mark = g_str_equal(state, "complete") ? "✓" : g_str_equal(state, "in_progress") ? "▸" : "○";
        char title[LINE_BYTES + 1];
        copy_line(title, json_get_text(json_array_get(plan, i), "title", ""));
        g_string_append_printf(lines, "%s%s %s", i > 0 ? "\n" : "", mark, title);
    }
    g_autofree char *bounded = text_clip(lines->str, PLAN_BYTES);
    g_strlcpy(status->plan, bounded, sizeof status->plan);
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
    copy_line(status->step, progress->step);
    copy_line(status->detail, progress->detail);
    copy_plan(status, progress->plan);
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
    Store *store;
    SlackApi *api;
    SlackThread place;
    ProgressRow record; /* borrows from the stored row, and from `new_ts` */
    char *new_ts;
    Status status;
} ProgressMessage;

static char *headline(const ProgressMessage *message)
{
    g_autofree char *took = text_duration(
        MAX(0, (message->record.outcome ? message->record.ended_ms : now_ms()) - message->record.started_ms) / 1000);
    if (!message->record.outcome)
        return g_strdup_printf("%s… %s", *message->status.step ? message->status.step : "Working", took);
    if (g_str_equal(message->record.outcome, "done"))
        return g_strdup_printf("Done in %s", took);
    return g_strdup_printf("%s after %s", g_str_equal(message->record.outcome, "stopped") ? "Stopped" : "Failed", took);
}

/* All of it is plain text: an update cannot tell Slack not to unfurl a link. Each grey line that the model worded
 * begins with a mark, which Thimble's own record never has. */
static json_t *render(const ProgressMessage *message, const char *line)
{
    const Status *status = &message->status;
    json_t *blocks = json_array();
    if (!message->record.outcome) {
        g_autofree char *stop = click_value_for_stop(message->record.turn);
        json_array_append_new(blocks,
                              json_pack("{ss so so}", "type", "section", "text", slack_plain_text(line, PLAN_BYTES),
                                        "accessory", slack_button("Stop", stop, NULL)));
    }
    g_autofree char *detail = g_strconcat(*status->detail ? "▸ " : "", status->detail, NULL);
    const char *small[] = {message->record.outcome ? line : detail, status->plan};
    for (size_t i = 0; i < G_N_ELEMENTS(small); i++)
        if (*small[i])
            json_array_append_new(
                blocks, json_pack("{ss s[o]}", "type", "context", "elements", slack_plain_text(small[i], PLAN_BYTES)));
    return blocks;
}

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

static bool update(const ProgressMessage *message, GError **error)
{
    g_autofree char *line = headline(message);
    json_t *args = json_pack("{ss ss so so}", "channel", message->place.channel, "ts", message->record.ts, "text",
                             slack_summary(line), "blocks", render(message, line));
    /* Taking a spent Stop button away comes before other turns' clocks. */
    Priority priority = message->record.outcome ? PRIORITY_NO_WAIT : PRIORITY_SPARE | PRIORITY_NO_WAIT;
    json_auto_t *reply = slack_call_take(message->api, "chat.update", args, priority, error);
    return reply != NULL;
}

static bool post(ProgressMessage *message, GError **error)
{
    g_autofree char *key = message_key(&message->record);
    g_autofree char *line = headline(message);
    json_auto_t *blocks = render(message, line);
    g_free(message->new_ts);
    message->new_ts = slack_post(message->api, &message->place, &(SlackMessage){key, line, blocks},
                                 PRIORITY_SPARE | PRIORITY_NO_WAIT, error);
    return message->new_ts != NULL;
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
        return update(message, error) ? ATTEMPT_OK : failure_of(*error);
    case PROGRESS_POST:
        return post(message, error)                   ? ATTEMPT_OK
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

static double show_turn(ProgressBoard *board, SlackApi *api, const Thread *thread, const ProgressRow *row)
{
    ProgressMessage message = {
        .store = board->store, .api = api, .place = slack_thread_at(thread->address), .record = *row};
    double interval_s = (double)setting_number(api->config, SETTING_slack_progress_ms) / 1000;
    if (row->outcome) {
        copy_plan(&message.status, row->plan);
    } else {
        /* A turn that is over in a moment needs no message. */
        double young_s = interval_s / 2 - (double)(now_ms() - row->started_ms) / 1000;
        double early_s =
            young_s > 0 ? MIN(young_s, interval_s) : claim_status(board, row->turn, interval_s, &message.status);
        if (early_s > 0)
            return early_s;
    }
    g_autoptr(GError) error = NULL;
    if (publish(&message, &error))
        return row->outcome ? WORK_DONE : interval_s;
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
