#include "bot/store/posts.h"

#include <string.h>

#include "base/json.h"
#include "base/wait.h"
#include "bot/store/sql.h"

ROW_TYPE(post_row, PostRow, COLUMN(PostRow, id), COLUMN(PostRow, thread), COLUMN(PostRow, surface),
         COLUMN(PostRow, key), COLUMN(PostRow, text), NULLABLE(PostRow, files), NULLABLE(PostRow, buttons),
         NULLABLE(PostRow, record), COLUMN(PostRow, created_ms));

bool post_insert(Store *store, int64_t thread, const char *surface, const Post *post, GError **error)
{
    return store_exec(store, error,
                      "INSERT INTO posts (thread, surface, key, text, files, buttons, record, created_ms)"
                      " VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (thread, key) DO NOTHING",
                      sql_int(thread), sql_text(surface), sql_text(post->key), sql_text(post->text),
                      sql_json(post->files), sql_json(post->buttons), sql_text(post->record), sql_int(now_ms()));
}

GPtrArray *posts_after(Store *store, int64_t thread, int64_t after_id, GError **error)
{
    return store_all(store, &post_row, error,
                     "SELECT * FROM posts AS e WHERE thread = ? AND id > ? AND NOT " POST_IS_WITHDRAWN " ORDER BY id",
                     sql_int(thread), sql_int(after_id));
}

bool posts_newest_id(Store *store, int64_t *id, GError **error)
{
    return store_int(store, id, error, "SELECT max(id) AS value FROM posts");
}

GStrv posts_button_commands(Store *store, int64_t thread, const char *prefix, GError **error)
{
    return store_texts(store, error,
                       "SELECT button.value ->> 'command' AS value FROM posts, json_each(buttons) AS button"
                       " WHERE thread = ? AND instr(button.value ->> 'command', ?) = 1",
                       sql_int(thread), sql_text(prefix));
}

bool posts_first_refusal(Store *store, int64_t thread, json_t **refusal, GError **error)
{
    g_autofree char *text = NULL;
    return store_text(store, &text, error,
                      "SELECT delivery ->> 'refusal' AS value FROM posts WHERE thread = ? ORDER BY id LIMIT 1",
                      sql_int(thread)) &&
           (!text || (*refusal = json_parse_own(text, strlen(text), error)));
}

bool post_exists(Store *store, int64_t thread, const char *key, bool *exists, GError **error)
{
    return store_exists(store, exists, error, "SELECT 1 FROM posts WHERE thread = ? AND key = ?", sql_int(thread),
                        sql_text(key));
}
