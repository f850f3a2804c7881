#include "bot/store/mentions.h"

#include "base/error.h"
#include "bot/store/messages.h"
#include "bot/store/posts.h"
#include "bot/store/sql.h"
#include "bot/store/threads.h"

enum { HOUR_MS = 3600000 };

static const char *const states[] = {[MENTION_NEW] = "new",
                                     [MENTION_TAKEN] = "taken",
                                     [MENTION_REFUSED] = "refused",
                                     [MENTION_REVOKED] = "revoked",
                                     NULL};

ROW_TYPE(watch_row, MentionWatch, COLUMN(MentionWatch, began_s), COLUMN(MentionWatch, seen_s));
ROW_TYPE(mention_row, Mention, COLUMN(Mention, id), COLUMN(Mention, agent), COLUMN(Mention, repo),
         COLUMN(Mention, mirror), COLUMN(Mention, is_pull), COLUMN(Mention, number), COLUMN(Mention, remark),
         COLUMN(Mention, author), COLUMN(Mention, url), COLUMN(Mention, discussion), COLUMN(Mention, digest),
         COLUMN(Mention, said_s), ENUM_COLUMN(Mention, state, states), NULLABLE(Mention, surface),
         NULLABLE(Mention, address));
ROW_TYPE(counts_row, MentionCounts, COLUMN(MentionCounts, taken), COLUMN(MentionCounts, taken_from_author),
         COLUMN(MentionCounts, refused_to_author), COLUMN(MentionCounts, author_is_known));
ROW_TYPE(summary_row, MentionSummary, COLUMN(MentionSummary, repo), COLUMN(MentionSummary, author),
         COLUMN(MentionSummary, url), COLUMN(MentionSummary, at_ms), NULLABLE(MentionSummary, thread),
         ENUM_COLUMN(MentionSummary, state, states));
ROW_TYPE(answer_row, MentionAnswer, COLUMN(MentionAnswer, id), COLUMN(MentionAnswer, mention),
         NULLABLE(MentionAnswer, thread), NULLABLE(MentionAnswer, key), NULLABLE(MentionAnswer, text),
         NULLABLE(MentionAnswer, record), NULLABLE(MentionAnswer, files), NULLABLE(MentionAnswer, buttons),
         NULLABLE(MentionAnswer, refusal));

#define ITS_THREAD THREAD_ID_AT("mentions.surface", "mentions.address")
#define IS_MENTION "key GLOB '" MENTION_MESSAGE_KEY "*'"
#define ITS_MENTION "0 + substr(key, length('" MENTION_MESSAGE_KEY "') + 1)"
#define IS_UNWANTED "repo NOT IN (SELECT key FROM json_each(?1))"
#define NOT_YET_WATCHED "FROM json_each(?1) WHERE key NOT IN (SELECT repo FROM mention_watches)"

bool mention_watches_set(Store *store, const json_t *repos, int64_t now_s, GError **error)
{
    bool differs = false;
    if (!store_exists(store, &differs, error,
                      "SELECT 1 FROM mention_watches WHERE " IS_UNWANTED " UNION ALL SELECT 1 " NOT_YET_WATCHED,
                      sql_json(repos)))
        return false;
    g_autoptr(Transaction) transaction = differs ? store_begin(store, error) : NULL;
    return !differs ||
           (transaction &&
            store_exec(store, error, "DELETE FROM mention_watches WHERE " IS_UNWANTED, sql_json(repos)) &&
            store_exec(store, error, "INSERT INTO mention_watches (repo, began_s) SELECT key, ?2 " NOT_YET_WATCHED,
                       sql_json(repos), sql_int(now_s)) &&
            store_commit(transaction, error));
}

bool mention_watch_get(Store *store, const char *repo, MentionWatch **watch, GError **error)
{
    return store_one(store, &watch_row, watch, error, "SELECT * FROM mention_watches WHERE repo = ?", sql_text(repo));
}

bool mention_watch_update(Store *store, const char *repo, int64_t began_s, const MentionWatch *watch, GError **error)
{
    DEFER_FLUSH();
    return store_exec(store, error, "UPDATE mention_watches SET began_s = ?, seen_s = ? WHERE repo = ? AND began_s = ?",
                      sql_int(watch->began_s), sql_int(watch->seen_s), sql_text(repo), sql_int(began_s));
}

Mention *mention_add(Store *store, const Mention *fields, GError **error)
{
    int64_t id = 0;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    bool added =
        transaction &&
        store_int(store, &id, error,
                  "INSERT INTO mentions (agent, repo, mirror, is_pull, number, remark, author, url, discussion, digest,"
                  " said_s, state, surface, address, at_ms) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
                  " RETURNING id AS value",
                  sql_text(fields->agent), sql_text(fields->repo), sql_text(fields->mirror), sql_int(fields->is_pull),
                  sql_int(fields->number), sql_text(fields->remark), sql_text(fields->author), sql_text(fields->url),
                  sql_text(fields->discussion), sql_text(fields->digest), sql_int(fields->said_s),
                  sql_text(states[fields->state]), sql_text(fields->surface), sql_text(fields->address),
                  sql_int(now_ms())) &&
        store_commit(transaction, error);
    return added ? mention_get(store, id, error) : NULL;
}

Mention *mention_get(Store *store, int64_t id, GError **error)
{
    Mention *mention = NULL;
    if (!store_one(store, &mention_row, &mention, error, "SELECT * FROM mentions WHERE id = ?", sql_int(id)))
        return NULL;
    return mention ?: or_null(fail(error, ERROR_NOT_FOUND, "there is no such mention"));
}

GPtrArray *mentions_at(Store *store, MentionPlace place, GError **error)
{
    return store_all(store, &mention_row, error,
                     "SELECT * FROM mentions WHERE mirror = ? AND is_pull = ? AND number = ? ORDER BY id",
                     sql_text(place.mirror), sql_int(place.is_pull), sql_int(place.number));
}

/* The plus sign keeps SQLite from going through all of the repository's mentions. */
GPtrArray *mentions_at_work(Store *store, const char *mirror, GError **error)
{
    return store_all(store, &mention_row, error,
                     "SELECT * FROM mentions WHERE +mirror = ? AND state = 'taken' AND id IN (SELECT " ITS_MENTION
                     " FROM messages WHERE " IS_MENTION " AND id IN (SELECT message FROM turns WHERE outcome IS NULL"
                     " UNION ALL SELECT id FROM messages WHERE " MESSAGE_AWAITS_TURN ")) ORDER BY id",
                     sql_text(mirror));
}

bool mention_move(Store *store, int64_t id, MentionState from, MentionState to, bool *moved, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(store, error);
    return transaction &&
           store_exists(store, moved, error, "UPDATE mentions SET state = ? WHERE id = ? AND state = ? RETURNING 1",
                        sql_text(states[to]), sql_int(id), sql_text(states[from])) &&
           store_commit(transaction, error);
}

MentionCounts *mentions_count(Store *store, const char *mirror, const char *author, GError **error)
{
    MentionCounts *counts = NULL;
    bool read = store_one(store, &counts_row, &counts, error,
                          "SELECT count(*) FILTER (WHERE state != 'refused') AS taken,"
                          " count(*) FILTER (WHERE state != 'refused' AND author = ?2) AS taken_from_author,"
                          " count(*) FILTER (WHERE state = 'refused' AND author = ?2) AS refused_to_author,"
                          " EXISTS (SELECT 1 FROM mentions WHERE mirror = ?1 AND author = ?2 AND state != 'refused')"
                          " AS author_is_known FROM mentions WHERE +mirror = ?1 AND at_ms > ?3",
                          sql_text(mirror), sql_text(author), sql_int(now_ms() - HOUR_MS));
    return read ? counts : NULL;
}

bool mentions_delete_before(Store *store, int64_t before_ms, GError **error)
{
    return store_exec(store, error,
                      "DELETE FROM mentions WHERE id IN (SELECT id FROM mentions WHERE at_ms < ? AND " ITS_THREAD
                      " IS NULL LIMIT ?)",
                      sql_int(before_ms), sql_int(DELETE_BATCH));
}

GPtrArray *mentions_latest(Store *store, int64_t limit, GError **error)
{
    return store_all(store, &summary_row, error,
                     "SELECT *, " ITS_THREAD " AS thread FROM mentions ORDER BY id DESC LIMIT ?", sql_int(limit));
}

/* The message that post ?2 of thread ?1 answers. An instant command's answer names it, and any other is the latest
 * turn's. Most posts answer none, and stay in the thread. So does a review's receipt, which the review itself shows. */
#define ASKING_MESSAGE \
    "SELECT * FROM messages WHERE id = CASE WHEN ?2 GLOB 'message-*' THEN 0 + substr(?2, 9)" \
    " WHEN ?2 IN (SELECT '" POST_RECEIPT "' || id FROM receipts WHERE thread = ?1 AND review_base NOT NULL) THEN 0" \
    " WHEN ?2 GLOB 'turn-*-answer*' OR ?2 GLOB 'approve*:*' OR ?2 GLOB '" POST_RECEIPT "*'" \
    " THEN (SELECT message FROM turns WHERE thread = ?1 ORDER BY id DESC LIMIT 1) END"

/* What follows an approval goes on with the latest mention that asked for work. So does the receipt, even if the
 * approval was given in Slack. An automatic round writes its own answer. */
#define GOES_ON \
    "(asking.person GLOB 'forge:*' AND asking.key NOT GLOB 'round-*'" \
    " OR asking.text GLOB '!approve *' AND ?2 GLOB '" POST_RECEIPT "*')"

bool mention_answer_add_post(Store *store, int64_t thread, const char *key, GError **error)
{
    return store_exec(store, error,
                      "INSERT INTO mention_answers (mention, post)"
                      " SELECT id, (SELECT id FROM posts WHERE thread = ?1 AND key = ?2) FROM mentions WHERE id ="
                      " (SELECT iif(asking." IS_MENTION ", " ITS_MENTION ", (SELECT " ITS_MENTION " FROM messages"
                      " WHERE thread = ?1 AND " IS_MENTION " AND kind = 'words' AND id < asking.id AND " GOES_ON
                      " ORDER BY id DESC LIMIT 1)) FROM (" ASKING_MESSAGE ") AS asking)",
                      sql_int(thread), sql_text(key));
}

bool mention_answer_add_refusal(Store *store, int64_t mention, const json_t *refusal, GError **error)
{
    return store_exec(store, error, "INSERT INTO mention_answers (mention, refusal) VALUES (?, ?)", sql_int(mention),
                      sql_json(refusal));
}

bool mention_answer_next(Store *store, int64_t mention, MentionAnswer **answer, GError **error)
{
    return store_one(store, &answer_row, answer, error,
                     "SELECT a.id AS id, mention, refusal, thread, key, text, record, files, buttons"
                     " FROM mention_answers AS a LEFT JOIN posts ON posts.id = post"
                     " WHERE mention = ? AND NOT settled ORDER BY a.id LIMIT 1",
                     sql_int(mention));
}

bool mention_answer_settle(Store *store, int64_t id, GError **error)
{
    return store_exec(store, error, "UPDATE mention_answers SET settled = 1 WHERE id = ?", sql_int(id));
}

bool mention_answers_drop(Store *store, int64_t mention, bool *found, GError **error)
{
    return store_exists(store, found, error,
                        "UPDATE mention_answers SET settled = 1 WHERE mention = ? AND NOT settled RETURNING 1",
                        sql_int(mention));
}

GArray *mentions_owed(Store *store, GError **error)
{
    return store_ints(store, error, "SELECT mention AS value FROM mention_answers WHERE NOT settled");
}

#define SAID_ELSEWHERE \
    "thread = ?1 AND kind != 'instant' AND person NOT GLOB 'forge:*' AND messages.key NOT GLOB 'round-*'"

GStrv mentions_said_elsewhere(Store *store, int64_t thread, GError **error)
{
    return store_texts(store, error,
                       "SELECT text AS value FROM messages WHERE " SAID_ELSEWHERE " UNION ALL SELECT"
                       " ifnull(aside.value ->> 'text', '') FROM messages, json_each(context) AS aside"
                       " WHERE json_type(context) = 'array' AND " SAID_ELSEWHERE,
                       sql_int(thread));
}

bool mentions_thread_of_pull(Store *store, MentionPlace place, int64_t *thread, GError **error)
{
    return store_int(store, thread, error,
                     "SELECT thread AS value FROM pulls WHERE mirror = ? AND number = ? AND ? AND NOT is_foreign",
                     sql_text(place.mirror), sql_int(place.number), sql_int(place.is_pull));
}

bool mentions_thread_knows_more(Store *store, int64_t thread, const char *mirror, bool *knows, GError **error)
{
    return store_exists(store, knows, error,
                        "SELECT 1 FROM thread_reads WHERE thread = ?1 AND mirror != ?2"
                        " UNION ALL SELECT 1 FROM mcp_readers WHERE thread = ?1",
                        sql_int(thread), sql_text(mirror));
}
