#include "bot/store/messages.h"

#include <string.h>

#include "base/json.h"
#include "base/wait.h"
#include "bot/store/sql.h"
#include "bot/store/threads.h"

static const char *const kinds[] = {[MESSAGE_WORDS] = "words",
                                    [MESSAGE_COMMAND] = "command",
                                    [MESSAGE_INSTANT] = "instant",
                                    [MESSAGE_NOTE] = "note",
                                    NULL};
static const char *const states[] = {
    [MESSAGE_WAITING] = "waiting", [MESSAGE_ASSIGNED] = "assigned", [MESSAGE_READ] = "read", NULL};

ROW_TYPE(message_row, Message, COLUMN(Message, id), COLUMN(Message, thread), COLUMN(Message, key),
         ENUM_COLUMN(Message, kind, kinds), ENUM_COLUMN(Message, state, states), NULLABLE(Message, turn),
         NULLABLE(Message, person), NULLABLE(Message, name), NULLABLE(Message, email), COLUMN(Message, text),
         NULLABLE(Message, files), NULLABLE(Message, context), NULLABLE(Message, links), NULLABLE(Message, sent_us));
ROW_TYPE(writer_row, Writer, COLUMN(Writer, person), COLUMN(Writer, name));

#define DROP_MESSAGES "UPDATE messages SET state = iif(kind = 'words', 'assigned', 'read')"

Message *message_add(Store *store, const Message *fields, GError **error)
{
    Message *message = NULL;
    if (store_exec(store, error, "UPDATE threads SET updated_ms = ? WHERE id = ?", sql_int(now_ms()),
                   sql_int(fields->thread)) &&
        store_one(store, &message_row, &message, error,
                  "INSERT INTO messages (thread, key, kind, state, person, name, email, text, files, context, sent_us,"
                  " created_ms, links) VALUES (?, ?, ?, 'waiting', ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?) RETURNING *",
                  sql_int(fields->thread), sql_text(fields->key), sql_text(kinds[fields->kind]),
                  sql_text(fields->person), sql_text(fields->name), sql_text(fields->email), sql_text(fields->text),
                  sql_json(fields->files), sql_json(fields->context), sql_int(fields->sent_us), sql_int(now_ms()),
                  sql_json(fields->links)))
        return message;
    return NULL;
}

bool message_add_note(Store *store, int64_t thread, const char *text, GError **error)
{
    return message_add_note_with_files(store, thread, text, NULL, error);
}

bool message_add_note_with_files(Store *store, int64_t thread, const char *text, const json_t *files, GError **error)
{
    return store_exec(store, error,
                      "INSERT INTO messages (thread, key, kind, state, text, files, created_ms)"
                      " VALUES (?, 'note-' || hex(randomblob(8)), 'note', 'assigned', ?, ?, ?)",
                      sql_int(thread), sql_text(text), sql_json(files), sql_int(now_ms()));
}

bool message_find(Store *store, int64_t thread, const char *key, Message **message, GError **error)
{
    return store_one(store, &message_row, message, error, "SELECT * FROM messages WHERE thread = ? AND key = ?",
                     sql_int(thread), sql_text(key));
}

bool message_find_at(Store *store, const char *surface, const char *address, const char *key, Message **message,
                     GError **error)
{
    return store_one(store, &message_row, message, error,
                     "SELECT * FROM messages WHERE key = ?1 AND thread = " THREAD_ID_AT("?2", "?3"), sql_text(key),
                     sql_text(surface), sql_text(address));
}

bool message_latest_from(Store *store, int64_t thread, const char *person, Message **message, GError **error)
{
    return store_one(store, &message_row, message, error,
                     "SELECT * FROM messages WHERE thread = ? AND person = ? ORDER BY id DESC LIMIT 1", sql_int(thread),
                     sql_text(person));
}

bool message_of_turn(Store *store, int64_t turn, Message **message, GError **error)
{
    return store_one(store, &message_row, message, error,
                     "SELECT * FROM messages WHERE id = (SELECT message FROM turns WHERE id = ?)", sql_int(turn));
}

bool message_note_of_command(Store *store, int64_t turn, Message **message, GError **error)
{
    return store_one(store, &message_row, message, error,
                     "SELECT messages.* FROM turns JOIN messages USING (thread) WHERE turns.id = ? AND kind = 'note'"
                     " AND created_ms BETWEEN started_ms AND ended_ms AND text GLOB 'The direct command *'"
                     " ORDER BY messages.id DESC LIMIT 1",
                     sql_int(turn));
}

GPtrArray *messages_that_may_hold(Store *store, int64_t thread, const char *key, GError **error)
{
    return store_all(store, &message_row, error,
                     "SELECT * FROM messages WHERE thread = ? AND (key = ? OR context != '[]' OR files NOT NULL)"
                     " ORDER BY id",
                     sql_int(thread), sql_text(key));
}

bool message_replace(Store *store, const Message *message, GError **error)
{
    return store_exec(
        store, error,
        "UPDATE messages SET kind = ?, state = ?, text = ?, files = ?, context = ?, links = ? WHERE id = ?",
        sql_text(kinds[message->kind]), sql_text(states[message->state]), sql_text(message->text),
        sql_json(message->files), sql_json(message->context), sql_json(message->links), sql_int(message->id));
}

json_t *messages_links(Store *store, int64_t thread, GError **error)
{
    g_autofree char *text = NULL;
    bool read =
        store_text(store, &text, error,
                   "SELECT json_group_array(DISTINCT atom) AS value FROM (SELECT links FROM messages WHERE thread = ?1"
                   " UNION ALL SELECT remark.value -> 'links' FROM messages, json_each(context) AS remark"
                   " WHERE thread = ?1 AND remark.type = 'object'), json_each(links) WHERE atom NOT NULL",
                   sql_int(thread));
    return read ? json_parse(text, strlen(text), error) : NULL;
}

GPtrArray *messages_unanswered_instants(Store *store, GError **error)
{
    return store_all(store, &message_row, error,
                     "SELECT * FROM messages WHERE state != 'read' AND kind = 'instant' ORDER BY thread, id");
}

GPtrArray *messages_sent_after(Store *store, int64_t thread, int64_t sent_us, GError **error)
{
    return store_all(store, &message_row, error,
                     "SELECT * FROM messages WHERE thread = ? AND sent_us > nullif(?, 0) ORDER BY id", sql_int(thread),
                     sql_int(sent_us));
}

GPtrArray *messages_unread(Store *store, int64_t thread, int64_t turn, GError **error)
{
    return store_all(store, &message_row, error,
                     "SELECT * FROM messages WHERE thread = ? AND state != 'read' AND kind != 'instant'"
                     " ORDER BY (kind = 'words' AND turn IS ?) OR state = 'waiting', id",
                     sql_int(thread), sql_int(turn));
}

json_t *messages_files(Store *store, int64_t thread, GError **error)
{
    g_autoptr(GPtrArray) messages =
        store_all(store, &message_row, error,
                  "SELECT * FROM messages WHERE thread = ? AND files IS NOT NULL ORDER BY id", sql_int(thread));
    json_t *files = messages ? json_array() : NULL;
    for (guint i = 0; messages && i < messages->len; i++)
        json_array_extend(files, ((const Message *)messages->pdata[i])->files);
    return files;
}

bool messages_count_awaiting_turn(Store *store, int64_t thread, int64_t *count, GError **error)
{
    return store_int(store, count, error,
                     "SELECT count(*) AS value FROM messages WHERE thread = ? AND " MESSAGE_AWAITS_TURN,
                     sql_int(thread));
}

bool message_mark_read(Store *store, int64_t id, int64_t turn, GError **error)
{
    return store_exec(store, error,
                      "UPDATE messages SET state = 'read', turn = coalesce(turn, nullif(?, 0)) WHERE id = ?",
                      sql_int(turn), sql_int(id));
}

bool messages_drop_before(Store *store, int64_t thread, int64_t message, int64_t *count, GError **error)
{
    return store_exec(store, error,
                      DROP_MESSAGES ", dropped_by = ?2 WHERE thread = ?1 AND " MESSAGE_AWAITS_TURN
                                    " AND " MESSAGE_PRECEDES,
                      sql_int(thread), sql_int(message)) &&
           store_int(store, count, error, "SELECT count(*) AS value FROM messages WHERE thread = ? AND dropped_by = ?",
                     sql_int(thread), sql_int(message));
}

bool messages_drop_all(Store *store, GError **error)
{
    return store_exec(store, error, DROP_MESSAGES " WHERE " MESSAGE_IS_WAITING);
}

GPtrArray *messages_writers(Store *store, int64_t thread, GError **error)
{
    return store_all(store, &writer_row, error,
                     "SELECT person, max(name) AS name FROM (SELECT person, name FROM messages WHERE thread = ?1"
                     " UNION SELECT value ->> 'person', value ->> 'author' FROM messages, json_each(context)"
                     " WHERE thread = ?1) WHERE person NOTNULL AND name NOTNULL GROUP BY person",
                     sql_int(thread));
}
