#include "bot/store/revisions.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "bot/store/sql.h"

ROW_TYPE(item_row, TranscriptRow, COLUMN(TranscriptRow, id), COLUMN(TranscriptRow, turn), COLUMN(TranscriptRow, item));

bool revisions_count(Store *store, int64_t thread, int64_t *count, GError **error)
{
    return store_int(store, count, error, "SELECT count AS value FROM thread_revisions WHERE thread = ?",
                     sql_int(thread));
}

bool revisions_add_one(Store *store, int64_t thread, GError **error)
{
    return store_exec(store, error,
                      "INSERT INTO thread_revisions VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
                      sql_int(thread));
}

#define SELECT_ITEMS "SELECT id, turn, '' || item AS item FROM transcript WHERE thread = ?1 AND json_valid(item)"

GPtrArray *revisions_message_rows(Store *store, int64_t thread, GError **error)
{
    return store_all(store, &item_row, error, SELECT_ITEMS " AND role IN ('user', 'input') ORDER BY id",
                     sql_int(thread));
}

GPtrArray *revisions_reasoning_rows(Store *store, int64_t thread, GError **error)
{
    return store_all(store, &item_row, error,
                     SELECT_ITEMS
                     " AND role = 'assistant' AND (instr(item, '\"native\"') OR instr(item, '\"reasoning\"'))",
                     sql_int(thread));
}

bool revisions_set_row(Store *store, int64_t id, const json_t *item, GError **error)
{
    return store_exec(store, error, "UPDATE transcript SET item = ? WHERE id = ?", sql_json(item), sql_int(id));
}

/* A row that was carried over names the row that it is a copy of. */
bool revisions_undo_summaries(Store *store, int64_t thread, int64_t row, GError **error)
{
    return store_exec(store, error,
                      "DELETE FROM transcript WHERE thread = ? AND id > ? AND (role = 'start' OR iif(json_valid(item),"
                      " item ->> 'row' NOT NULL OR (role = 'note' AND item ->> 'text' GLOB '<summary>*'), 0))",
                      sql_int(thread), sql_int(row));
}

typedef struct {
    int64_t id;
    json_t *value;
} Copy;
ROW_TYPE(copy_row, Copy, COLUMN(Copy, id), COLUMN(Copy, value));

/* A place's first statement finds the rows of thread ?1 that may hold ?2, which is the text as JSON writes it. Its
 * second gives row ?1 the value ?2. */
#define JSON_PLACE(table, column, which) \
    { \
        "SELECT id, " column " AS value FROM " table " WHERE " which " AND instr(" column \
        ", ?2) AND json_valid(" column ")", \
            "UPDATE " table " SET " column " = ?2 WHERE id = ?1" \
    }
#define TEXT_PLACE(table, column, which) \
    { \
        "SELECT id, json_array(" column ") AS value FROM " table " WHERE " which " AND instr(json_quote(" column \
        "), ?2)", \
            "UPDATE " table " SET " column " = ?2 ->> 0 WHERE id = ?1" \
    }
#define OF_ITS_TURNS "turn IN (SELECT id FROM turns WHERE thread = ?1)"

/* A long post is sent in parts, which must not shift on the way. */
#define POST_MAY_CHANGE "(delivered_ms NOT NULL OR length(text) < 2000)"

/* Other people's messages stay as they are. */
static const struct {
    const char *find, *replace;
} places[] = {
    JSON_PLACE("transcript", "item", "thread = ?1 AND role IN ('assistant', 'tool')"),
    JSON_PLACE("transcript", "item",
               "thread = ?1 AND role = 'user' AND iif(json_valid(item), item ->> 'text' GLOB '<earlier_messages>?[[]*'"
               " AND NOT instr(item, '<message from='), 0)"),
    JSON_PLACE("steps", "args", OF_ITS_TURNS),
    JSON_PLACE("steps", "result", OF_ITS_TURNS),
    JSON_PLACE("turns", "plan", "thread = ?1"),
    TEXT_PLACE("messages", "text", "thread = ?1 AND kind = 'note'"),
    TEXT_PLACE("posts", "text", "thread = ?1 AND " POST_MAY_CHANGE),
    TEXT_PLACE("history", "subject", "thread = ?1"),
    TEXT_PLACE("history", "reason", "thread = ?1"),
};

static json_t *without_text(json_t *value, const char *text)
{
    static const char *const structure[] = {"role", "type", "id", "call", "name", "model", "status", NULL};
    if (json_is_string(value)) {
        g_autoptr(GString) replaced = g_string_new(json_string_value(value));
        text_replace(replaced, text, REVISION_GAP);
        return json_text(replaced->str);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_set_new(value, i, without_text(json_array_get(value, i), text));
    for (void *member = json_object_iter(value); member; member = json_object_iter_next(value, member))
        if (!g_strv_contains(structure, json_object_iter_key(member)))
            json_object_iter_set_new(value, member, without_text(json_object_iter_value(member), text));
    return json_incref(value);
}

/* Its first line is enough to find the rows, and SQLite and jansson escape a line alike. */
static char *start_as_json(const char *text)
{
    json_auto_t *start = json_stringn(text, strcspn(text, "\r\n"));
    g_autofree char *quoted = json_format(start);
    return g_strndup(quoted + 1, strlen(quoted) - 2);
}

bool revisions_erase_copies(Store *store, int64_t thread, const char *text, GError **error)
{
    g_autofree char *start = start_as_json(text);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autoptr(GPtrArray) copies =
            store_query_all(store, &copy_row, places[i].find, SQL_VALUES(sql_int(thread), sql_text(start)), error);
        for (guint j = 0; copies && j < copies->len; j++) {
            const Copy *copy = copies->pdata[j];
            json_auto_t *erased = without_text(copy->value, text);
            if (!store_query_none(store, places[i].replace, SQL_VALUES(sql_int(copy->id), sql_json(erased)), error))
                return false;
        }
        if (!copies)
            return false;
    }
    /* A proposal with a gap would no longer be what was shown. In a diff, a mark stands between the text's lines. */
    return store_exec(store, error, "DELETE FROM web_pages WHERE thread = ? AND instr(?, rtrim(url, '/'))",
                      sql_int(thread), sql_text(text)) &&
           store_exec(store, error, "DELETE FROM proposals WHERE thread = ? AND instr(content, ?)", sql_int(thread),
                      sql_text(start)) &&
           store_exec(store, error,
                      "UPDATE steps SET result = json_remove(result, '$.diff') WHERE " OF_ITS_TURNS
                      " AND iif(json_valid(result), instr(result -> 'diff', ?2), 0)",
                      sql_int(thread), sql_text(start));
}

#define ERASED_RESULT \
    "json_remove(json_set(result, '$.output', '" REVISION_GAP \
    "', '$.notices', '', '$.images', json('[]')), '$.refusal', '$.diff')"
#define ENDED_TURN "(SELECT id FROM turns WHERE id = ?1 AND outcome NOT NULL)"

bool revisions_erase_command(Store *store, int64_t turn, GError **error)
{
    return store_exec(store, error, "UPDATE steps SET args = '{}', result = " ERASED_RESULT " WHERE turn = " ENDED_TURN,
                      sql_int(turn)) &&
           store_exec(store, error,
                      "UPDATE history SET subject = '', reason = NULL FROM turns WHERE turns.id = ?1"
                      " AND history.thread = turns.thread AND at_ms BETWEEN started_ms AND ended_ms"
                      " AND (action = 'turn' OR detail ->> 'turn' = ?1)",
                      sql_int(turn)) &&
           store_exec(store, error,
                      "UPDATE posts SET text = '" REVISION_GAP "' WHERE key = 'turn-' || ?1 || '-answer'"
                      " AND thread = (SELECT thread FROM turns WHERE id = ?1)"
                      " AND ifnull(delivered_ms, delivery) NOT NULL AND " POST_MAY_CHANGE,
                      sql_int(turn));
}

#define STEPS_THAT_NAME_IT "SELECT id FROM steps WHERE " OF_ITS_TURNS " AND instr(args, 'attachments/' || ?2)"

bool revisions_remove_file(Store *store, int64_t thread, const json_t *file, GError **error)
{
    const char *name = json_get_text(file, "name", "file");
    return store_exec(store, error,
                      "UPDATE transcript SET item = json_set(item, '$.images', json('[]'))"
                      " WHERE thread = ?1 AND step IN (" STEPS_THAT_NAME_IT ") AND json_valid(item)",
                      sql_int(thread), sql_text(name)) &&
           store_exec(store, error, "UPDATE steps SET result = " ERASED_RESULT " WHERE id IN (" STEPS_THAT_NAME_IT ")",
                      sql_int(thread), sql_text(name)) &&
           store_exec(store, error, "INSERT OR IGNORE INTO removed_attachments VALUES (?, ?)", sql_int(thread),
                      sql_text(name)) &&
           store_exec(store, error, "REPLACE INTO removed_files VALUES (?, ?)", sql_text(json_get_text(file, "id", "")),
                      sql_int(now_ms()));
}

GStrv removed_attachments(Store *store, int64_t thread, GError **error)
{
    return store_texts(store, error, "SELECT name AS value FROM removed_attachments WHERE thread = ?", sql_int(thread));
}

bool removed_attachments_forget(Store *store, int64_t thread, const char *name, GError **error)
{
    return store_exec(store, error, "DELETE FROM removed_attachments WHERE thread = ? AND name = ?", sql_int(thread),
                      sql_text(name));
}
