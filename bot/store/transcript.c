#include "bot/store/transcript.h"

#include "bot/store/sql.h"

ROW_TYPE(transcript_row, TranscriptRow, COLUMN(TranscriptRow, id), COLUMN(TranscriptRow, turn),
         COLUMN(TranscriptRow, item), NULLABLE(TranscriptRow, step_result));
ROW_TYPE(outcome_row, CallOutcome, COLUMN(CallOutcome, reply), COLUMN(CallOutcome, fingerprint),
         COLUMN(CallOutcome, failed));

typedef struct {
    json_t *copies;
} PictureCopies;
ROW_TYPE(copies_row, PictureCopies, COLUMN(PictureCopies, copies));

GPtrArray *transcript_rows(Store *store, int64_t thread, GError **error)
{
    return store_all(store, &transcript_row, error,
                     "SELECT id, turn, '' || item AS item, (SELECT '' || result FROM steps WHERE steps.id = step)"
                     " AS step_result FROM transcript WHERE thread = ?1"
                     " AND id >= (SELECT max(id) FROM transcript WHERE thread = ?1 AND role = 'start') ORDER BY id",
                     sql_int(thread));
}

bool transcript_append(Store *store, int64_t thread, int64_t turn, const char *role, const json_t *item, int64_t step,
                       int64_t *id, GError **error)
{
    DEFER_FLUSH();
    return store_int(store, id, error,
                     "INSERT INTO transcript (thread, turn, role, item, step) VALUES (?, ?, ?, ?, nullif(?, 0))"
                     " RETURNING id AS value",
                     sql_int(thread), sql_int(turn), sql_text(role), sql_json(item), sql_int(step));
}

bool transcript_count_replies(Store *store, int64_t turn, int64_t *count, GError **error)
{
    return store_int(store, count, error,
                     "SELECT count(*) AS value FROM transcript WHERE turn = ? AND role = 'assistant'", sql_int(turn));
}

GPtrArray *transcript_call_outcomes(Store *store, int64_t thread, int64_t turn, GError **error)
{
    return store_all(
        store, &outcome_row, error,
        "SELECT item ->> 'reply' AS reply, item ->> 'fingerprint' AS fingerprint, item ->> 'failed' AS failed"
        " FROM transcript WHERE thread = ?1 AND id > (SELECT min(id) FROM transcript WHERE turn = ?2"
        " AND role = 'assistant') AND role = 'tool' AND iif(json_valid(item), item ->> 'reply', NULL) NOT NULL"
        " ORDER BY id",
        sql_int(thread), sql_int(turn));
}

bool prompt_find(Store *store, const char *id, char **prompt, GError **error)
{
    return store_text(store, prompt, error, "SELECT '' || prompt AS value FROM prompts WHERE id = ?", sql_text(id));
}

bool prompt_add(Store *store, const char *id, const char *prompt, GError **error)
{
    return store_exec(store, error, "INSERT OR IGNORE INTO prompts VALUES (?, ?)", sql_text(id), sql_text(prompt));
}

bool picture_copies_find(Store *store, const char *id, json_t **copies, GError **error)
{
    PictureCopies *row = NULL;
    bool read =
        store_one(store, &copies_row, &row, error, "SELECT copies FROM picture_copies WHERE id = ?", sql_text(id));
    *copies = row ? json_incref(row->copies) : NULL;
    row_free(row);
    return read;
}

bool picture_copies_set(Store *store, const char *id, const json_t *copies, GError **error)
{
    return store_exec(store, error, "REPLACE INTO picture_copies VALUES (?, ?)", sql_text(id), sql_json(copies));
}
