#include "bot/store/posts.h"

#include "base/wait.h"
#include "bot/store/sql.h"

ROW_TYPE(post_row, PostRow, COLUMN(PostRow, id), COLUMN(PostRow, thread), COLUMN(PostRow, surface),
         COLUMN(PostRow, key), COLUMN(PostRow, text), NULLABLE(PostRow, files), NULLABLE(PostRow, buttons),
         NULLABLE(PostRow, record), COLUMN(PostRow, created_ms));
ROW_TYPE(picture_row, PicturePost, COLUMN(PicturePost, name), NULLABLE(PicturePost, link));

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
    return store_all(store, &post_row, error, "SELECT * FROM posts WHERE thread = ? AND id > ? ORDER BY id",
                     sql_int(thread), sql_int(after_id));
}

bool posts_newest_id(Store *store, int64_t *id, GError **error)
{
    return store_int(store, id, error, "SELECT max(id) AS value FROM posts");
}

GPtrArray *posts_of_pictures(Store *store, int64_t thread, int64_t limit, GError **error)
{
    return store_all(store, &picture_row, error,
                     "SELECT coalesce(nullif(text, ''), files ->> '$[0].name', 'screenshot') AS name,"
                     " delivery ->> 'link' AS link FROM posts WHERE thread = ? AND key LIKE '%" POST_PICTURE "'"
                     " ORDER BY id DESC LIMIT ?",
                     sql_int(thread), sql_int(limit));
}
