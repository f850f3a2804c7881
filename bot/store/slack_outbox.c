#include "bot/store/slack_outbox.h"

#include "base/error.h"
#include "base/wait.h"
#include "bot/store/posts.h"
#include "bot/store/sql.h"
#include "bot/store/threads.h"

ROW_TYPE(post_row, OutgoingPost, COLUMN(OutgoingPost, id), COLUMN(OutgoingPost, created_ms), COLUMN(OutgoingPost, key),
         COLUMN(OutgoingPost, text), NULLABLE(OutgoingPost, files), NULLABLE(OutgoingPost, buttons),
         NULLABLE(OutgoingPost, record), NULLABLE(OutgoingPost, delivery));
ROW_TYPE(thread_row, SlackThreadRow, COLUMN(SlackThreadRow, address), NULLABLE(SlackThreadRow, channel));
ROW_TYPE(button_row, ButtonRow, COLUMN(ButtonRow, address), COLUMN(ButtonRow, command), COLUMN(ButtonRow, spent));
ROW_TYPE(progress_row, ProgressRow, COLUMN(ProgressRow, turn), COLUMN(ProgressRow, thread),
         COLUMN(ProgressRow, started_ms), NULLABLE(ProgressRow, ended_ms), NULLABLE(ProgressRow, outcome),
         NULLABLE(ProgressRow, plan), NULLABLE(ProgressRow, tried_ms), NULLABLE(ProgressRow, ts),
         NULLABLE(ProgressRow, replaced));

#define UNDELIVERED "posts WHERE surface = 'slack' AND delivered_ms IS NULL"

bool slack_outbox_next(Store *store, int64_t thread, OutgoingPost **post, GError **error)
{
    return store_one(store, &post_row, post, error,
                     "SELECT * FROM posts WHERE thread = ? AND delivered_ms IS NULL ORDER BY id LIMIT 1",
                     sql_int(thread));
}

bool slack_outbox_has_earlier(Store *store, int64_t thread, int64_t post, bool *found, GError **error)
{
    return store_exists(store, found, error, "SELECT 1 FROM posts WHERE thread = ? AND id < ?", sql_int(thread),
                        sql_int(post));
}

bool slack_outbox_withdrawn_by(Store *store, int64_t withdrawal, OutgoingPost **post, GError **error)
{
    return store_one(store, &post_row, post, error,
                     "SELECT e.* FROM posts AS e JOIN posts AS later USING (thread)"
                     " WHERE later.id = ? AND later.key = e.key || '" POST_WITHDRAWAL "'",
                     sql_int(withdrawal));
}

bool slack_outbox_note_attempt(Store *store, int64_t post, const json_t *note, GError **error)
{
    return store_exec(store, error, "UPDATE posts SET delivery = ? WHERE id = ?", sql_json(note), sql_int(post));
}

bool slack_outbox_finish(Store *store, int64_t post, const char *link, const GError *refusal, GError **error)
{
    json_auto_t *outcome = json_pack("{ss* so*}", "link", link, "refusal", refusal ? error_to_json(refusal) : NULL);
    return store_exec(store, error,
                      "UPDATE posts SET delivery = json_patch(?, json_object('uploaded', delivery -> 'uploaded')),"
                      " delivered_ms = ? WHERE id = ?",
                      sql_json(outcome), sql_int(now_ms()), sql_int(post));
}

GArray *slack_outbox_threads(Store *store, GError **error)
{
    return store_ints(store, error,
                      "SELECT thread AS value FROM " UNDELIVERED " UNION SELECT thread FROM slack_progress");
}

GStrv slack_threads_at_work(Store *store, GError **error)
{
    /* The test for 'read' is there so that SQLite uses messages_unread. */
    return store_texts(store, error,
                       "SELECT address AS value FROM threads WHERE surface = 'slack' AND " THREAD_IS_PLACED
                       " AND id IN ("
                       "SELECT thread FROM turns WHERE outcome IS NULL UNION ALL"
                       " SELECT thread FROM messages WHERE state != 'read' AND state = 'waiting' UNION ALL"
                       " SELECT thread FROM " UNDELIVERED ")");
}

GPtrArray *slack_threads_active_since(Store *store, int64_t since_ms, GError **error)
{
    return store_all(
        store, &thread_row, error,
        "SELECT address, channel FROM threads WHERE surface = 'slack' AND updated_ms > ? AND " THREAD_IS_PLACED,
        sql_int(since_ms));
}

bool slack_button_of_turn(Store *store, int64_t turn, ButtonRow **button, GError **error)
{
    return store_one(store, &button_row, button, error,
                     "SELECT address, 'stop' AS command, outcome NOTNULL AS spent"
                     " FROM turns JOIN threads ON threads.id = turns.thread WHERE turns.id = ? AND surface = 'slack'",
                     sql_int(turn));
}

bool slack_button_of_post(Store *store, int64_t post, int64_t index, ButtonRow **button, GError **error)
{
    return store_one(store, &button_row, button, error,
                     "SELECT address, button.value ->> 'command' AS command, 0 AS spent"
                     " FROM posts JOIN threads ON threads.id = posts.thread, json_each(posts.buttons) AS button"
                     " WHERE posts.id = ? AND button.key = ? AND posts.surface = 'slack'",
                     sql_int(post), sql_int(index));
}

GPtrArray *slack_progress_list(Store *store, int64_t thread, GError **error)
{
    return store_all(store, &progress_row, error,
                     "SELECT id AS turn, turns.thread, plan, outcome, started_ms, ended_ms, ts, tried_ms, replaced"
                     " FROM turns LEFT JOIN slack_progress ON slack_progress.turn = id"
                     " WHERE turns.thread = ? AND (outcome IS NULL OR tried_ms IS NOT NULL) ORDER BY id",
                     sql_int(thread));
}

bool slack_progress_save(Store *store, const ProgressRow *progress, GError **error)
{
    return store_exec(store, error, "REPLACE INTO slack_progress VALUES (?, ?, ?, ?, ?)", sql_int(progress->turn),
                      sql_int(progress->thread), sql_text(progress->ts), sql_int(progress->tried_ms),
                      sql_int(progress->replaced));
}

bool slack_progress_delete(Store *store, int64_t turn, GError **error)
{
    return store_exec(store, error, "DELETE FROM slack_progress WHERE turn = ?", sql_int(turn));
}
