#include "bot/store/reviews.h"

#include "bot/store/sql.h"

ROW_TYPE(opened_row, OpenedPull, COLUMN(OpenedPull, thread), COLUMN(OpenedPull, mirror), COLUMN(OpenedPull, number),
         COLUMN(OpenedPull, commit_id), COLUMN(OpenedPull, last_picture));
ROW_TYPE(review_row, ReviewRow, COLUMN(ReviewRow, thread), COLUMN(ReviewRow, turn), COLUMN(ReviewRow, mirror),
         COLUMN(ReviewRow, number), COLUMN(ReviewRow, commit_id), COLUMN(ReviewRow, repo), COLUMN(ReviewRow, url),
         COLUMN(ReviewRow, mark), COLUMN(ReviewRow, sent_ms), COLUMN(ReviewRow, is_posted));

bool opened_pull_put(Store *store, const OpenedPull *pull, GError **error)
{
    return store_exec(store, error,
                      "INSERT INTO opened_pulls VALUES (?1, ?2, ?3, ?4,"
                      " (SELECT ifnull(max(number), 0) FROM pictures WHERE thread = ?1)) ON CONFLICT DO UPDATE"
                      " SET commit_id = ?4, last_picture = excluded.last_picture WHERE commit_id != ?4",
                      sql_int(pull->thread), sql_text(pull->mirror), sql_int(pull->number), sql_text(pull->commit_id));
}

bool opened_pull_find(Store *store, int64_t thread, const char *mirror, int64_t number, OpenedPull **found,
                      GError **error)
{
    return store_one(store, &opened_row, found, error,
                     "SELECT * FROM opened_pulls WHERE thread = ? AND mirror = ? AND number = ?", sql_int(thread),
                     sql_text(mirror), sql_int(number));
}

ReviewRow *review_row_claim(Store *store, const ReviewRow *review, GError **error)
{
    ReviewRow *stored = NULL;
    bool claimed =
        store_one(store, &review_row, &stored, error,
                  "INSERT INTO reviews (thread, turn, mirror, number, commit_id, repo, url, mark)"
                  " VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET url = excluded.url RETURNING *",
                  sql_int(review->thread), sql_int(review->turn), sql_text(review->mirror), sql_int(review->number),
                  sql_text(review->commit_id), sql_text(review->repo), sql_text(review->url), sql_text(review->mark));
    return claimed ? stored : NULL;
}

bool review_row_save(Store *store, const ReviewRow *review, GError **error)
{
    return store_exec(store, error, "UPDATE reviews SET sent_ms = ?, is_posted = ? WHERE thread = ? AND mark = ?",
                      sql_int(review->sent_ms), sql_int(review->is_posted), sql_int(review->thread),
                      sql_text(review->mark));
}
