#include "bot/chat/slack/progress.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "bot/chat/slack/event.h"
#include "bot/chat/slack/retry.h"
#include "bot/config/settings.h"
#include "bot/store/store.h"

enum { LINE_BYTES = 200, PLAN_BYTES = 2800, CLOCK_INTERVALS = 4, REFUSED_PAUSES = 7 };

/* What the store does not keep about a running turn. */
typedef struct {
    char step[LINE_BYTES + 1], detail[LINE_BYTES + 1], plan[PLAN_BYTES + 1];
    bool changed;
    int64_t shown_us;
} Status;

struct ProgressBoard {
    pthread_mutex_t lock;
    GHashTable *statuses; /* by turn */
};

ProgressBoard *progress_board_new(void)
{
    ProgressBoard *board = g_new(ProgressBoard, 1);
    *board =
        (ProgressBoard){PTHREAD_MUTEX_INITIALIZER, g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free)};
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
    SlackApi *api;
    SlackThread place;
    int64_t thread, turn, started_ms, ended_ms;
    int64_t tried_ms; /* 0 if no message was ever attempted */
    bool replaced;
    const char *outcome;
    Status status;
} Showing;

static char *headline(const Showing *showing)
{
    g_autofree char *took =
        text_duration(MAX(0, (showing->outcome ? showing->ended_ms : now_ms()) - showing->started_ms) / 1000);
    if (!showing->outcome)
        return g_strdup_printf("%s… %s", *showing->status.step ? showing->status.step : "Working", took);
    if (g_str_equal(showing->outcome, "done"))
        return g_strdup_printf("Done in %s", took);
    return g_strdup_printf("%s after %s", g_str_equal(showing->outcome, "stopped") ? "Stopped" : "Failed", took);
}

/* All of it is plain text: an update cannot tell Slack not to unfurl a link. */
static json_t *render(const Showing *showing, const char *line)
{
    const Status *status = &showing->status;
    json_t *blocks = json_array();
    if (!showing->outcome) {
        g_autofree char *stop = click_value_for_stop(showing->turn);
        json_array_append_new(blocks,
                              json_pack("{ss so so}", "type", "section", "text", slack_plain_text(line, PLAN_BYTES),
                                        "accessory", slack_button("Stop", stop, NULL)));
    }
    const char *small[] = {showing->outcome ? line : status->detail, status->plan};
    for (size_t i = 0; i < G_N_ELEMENTS(small); i++)
        if (*small[i])
            json_array_append_new(
                blocks, json_pack("{ss s[o]}", "type", "context", "elements", slack_plain_text(small[i], PLAN_BYTES)));
    return blocks;
}

static char *message_key(const Showing *showing, int64_t tried_ms)
{
    return g_strdup_printf("progress-%" PRId64 "-%" PRId64, showing->turn, tried_ms);
}

static bool remember(const Showing *showing, const char *ts, int64_t tried_ms, GError **error)
{
    return store_exec(showing->api->chat->store, error, "REPLACE INTO slack_progress VALUES (?, ?, ?, ?, ?)",
                      sql_int(showing->turn), sql_int(showing->thread), sql_text(ts), sql_int(tried_ms),
                      sql_int(showing->replaced));
}

static bool forget(const Showing *showing, GError **error)
{
    return store_exec(showing->api->chat->store, error, "DELETE FROM slack_progress WHERE turn = ?",
                      sql_int(showing->turn));
}

static bool post_new(const Showing *showing, const char *line, const json_t *blocks, GError **error)
{
    int64_t tried_ms = now_ms();
    g_autofree char *key = message_key(showing, tried_ms);
    if (!remember(showing, NULL, tried_ms, error))
        return false;
    g_autoptr(GError) problem = NULL;
    g_autofree char *ts = slack_post(showing->api, &showing->place, &(SlackMessage){key, line, blocks},
                                     PACE_SPARE | PACE_NO_WAIT, &problem);
    if (ts)
        return remember(showing, ts, tried_ms, error);
    if (error_is(problem, ERROR_RATE_LIMITED) || !slack_may_retry(problem))
        forget(showing, NULL);
    return fail_take(error, &problem);
}

static bool find_attempt(const Showing *showing, char **ts, GError **error)
{
    if (slack_settling_s(showing->api->chat, showing->tried_ms) > 0)
        return fail(error, ERROR_RATE_LIMITED, "Slack may still be working on the last attempt");
    g_autofree char *key = message_key(showing, showing->tried_ms);
    return slack_find_post(showing->api, &showing->place, key, showing->tried_ms, PACE_NO_WAIT, ts, error) &&
           (!*ts || remember(showing, *ts, showing->tried_ms, error));
}

static bool publish(Showing *showing, const char *known_ts, GError **error)
{
    g_autofree char *ts = g_strdup(known_ts);
    if (!ts && showing->tried_ms > 0 && !find_attempt(showing, &ts, error))
        return false;
    g_autofree char *line = headline(showing);
    json_auto_t *blocks = render(showing, line);
    json_auto_t *updated = NULL;
    if (ts) {
        /* Taking a spent Stop button away comes before other turns' clocks. */
        Pace pace = showing->outcome ? PACE_NO_WAIT : PACE_SPARE | PACE_NO_WAIT;
        json_t *args = json_pack("{ss ss so sO}", "channel", showing->place.channel, "ts", ts, "text",
                                 slack_summary(line), "blocks", blocks);
        g_autoptr(GError) problem = NULL;
        updated = slack_call_take(showing->api, "chat.update", args, pace, &problem);
        /* A message that cannot be updated is replaced, but once only, or it would be at every tick. */
        if (!updated && (slack_may_retry(problem) || (showing->replaced && !showing->outcome)))
            return fail_take(error, &problem);
        showing->replaced = true;
    }
    return showing->outcome ? forget(showing, error) : updated || post_new(showing, line, blocks, error);
}

static double show_turn(ProgressBoard *board, SlackApi *api, const Thread *thread, const json_t *row)
{
    Showing showing = {.api = api,
                       .place = slack_thread_at(thread->address),
                       .thread = thread->id,
                       .turn = json_get_int(row, "id", 0),
                       .started_ms = json_get_int(row, "started_ms", 0),
                       .ended_ms = json_get_int(row, "ended_ms", now_ms()),
                       .tried_ms = json_get_int(row, "tried_ms", 0),
                       .replaced = json_get_int(row, "replaced", 0),
                       .outcome = json_get_text(row, "outcome", NULL)};
    double interval_s = (double)setting_number(api->chat->config, SETTING_slack_progress_ms) / 1000;
    if (showing.outcome) {
        copy_plan(&showing.status, json_object_get(row, "plan"));
    } else {
        /* A turn that is over in a moment needs no message. */
        double young_s = interval_s / 2 - (double)(now_ms() - showing.started_ms) / 1000;
        double early_s =
            young_s > 0 ? MIN(young_s, interval_s) : claim_status(board, showing.turn, interval_s, &showing.status);
        if (early_s > 0)
            return early_s;
    }
    g_autoptr(GError) error = NULL;
    if (publish(&showing, json_get_text(row, "ts", NULL), &error))
        return showing.outcome ? WORK_DONE : interval_s;
    if (!error_is(error, ERROR_RATE_LIMITED) && wait_check(api->wait, NULL))
        log_warn("progress in Slack's thread %s has to wait: %s", thread->address, error->message);
    mark_unshown(board, showing.turn);
    return retry_pause(api->chat->config, slack_may_retry(error) ? 1 : REFUSED_PAUSES);
}

double progress_show(ProgressBoard *board, SlackApi *api, const Thread *thread)
{
    json_auto_t *rows = store_rows(api->chat->store, NULL,
                                   "SELECT id, plan, outcome, started_ms, ended_ms, ts, tried_ms, replaced"
                                   " FROM turns LEFT JOIN slack_progress ON turn = id"
                                   " WHERE turns.thread = ? AND (outcome IS NULL OR turn IS NOT NULL) ORDER BY id",
                                   sql_int(thread->id));
    double soonest_s = rows ? WORK_DONE : WORK_FAILED;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        double again_s = show_turn(board, api, thread, json_array_get(rows, i));
        if (again_s >= 0 && (soonest_s < 0 || again_s < soonest_s))
            soonest_s = again_s;
    }
    return soonest_s;
}
