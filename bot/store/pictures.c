#include "bot/store/pictures.h"

#include "base/error.h"
#include "base/text.h"
#include "bot/store/posts.h"
#include "bot/store/sql.h"

ROW_TYPE(picture_row, PictureRow, COLUMN(PictureRow, number), COLUMN(PictureRow, key), COLUMN(PictureRow, files),
         COLUMN(PictureRow, remark), NULLABLE(PictureRow, fault), NULLABLE(PictureRow, repo),
         COLUMN(PictureRow, posted), COLUMN(PictureRow, withdrawn));
ROW_TYPE(post_row, PicturePost, COLUMN(PicturePost, name), NULLABLE(PicturePost, link), NULLABLE(PicturePost, files),
         NULLABLE(PicturePost, number), COLUMN(PicturePost, remark), NULLABLE(PicturePost, repo),
         NULLABLE(PicturePost, approved));
ROW_TYPE(pull_row, PullPictures, COLUMN(PullPictures, settled_for), NULLABLE(PullPictures, branch),
         COLUMN(PullPictures, urls));

#define SELECT_PICTURE \
    "SELECT *, EXISTS (SELECT 1 FROM posts WHERE thread = e.thread AND key = e.key) AS posted, " POST_IS_WITHDRAWN \
    " AS withdrawn FROM pictures AS e WHERE thread = ?"

PictureRow *picture_row_add(Store *store, int64_t thread, const PictureRow *picture, GError **error)
{
    PictureRow *row = NULL;
    bool added =
        store_exec(store, error,
                   "INSERT INTO pictures (thread, number, key, files, remark, fault, repo)"
                   " SELECT ?1, ifnull(max(number), 0) + 1, ?2, ?3, ?4, ?5, ?6 FROM pictures WHERE thread = ?1",
                   sql_int(thread), sql_text(picture->key), sql_json(picture->files), sql_text(picture->remark),
                   sql_text(picture->fault), sql_text(picture->repo)) &&
        store_one(store, &picture_row, &row, error, SELECT_PICTURE " AND key = ?", sql_int(thread),
                  sql_text(picture->key));
    return added ? row : NULL;
}

PictureRow *picture_row_get(Store *store, int64_t thread, const char *id, GError **error)
{
    PictureRow *row = NULL;
    if (!store_one(store, &picture_row, &row, error,
                   SELECT_PICTURE " AND '" PICTURE_ID_PREFIX "' || number = lower(trim(?, ' `'))", sql_int(thread),
                   sql_text(id)))
        return NULL;
    g_autofree char *typed = text_one_line(id, 64);
    return row
               ?: or_null(fail(error, ERROR_NOT_FOUND,
                               "this thread has no picture with the id '%s'" NEXT_STEP
                               "Give the id that came with the picture, such as " PICTURE_ID_PREFIX "1.",
                               typed));
}

bool picture_row_approve(Store *store, int64_t thread, int64_t number, GError **error)
{
    return store_exec(store, error, "UPDATE pictures SET approved = 1 WHERE thread = ? AND number = ?", sql_int(thread),
                      sql_int(number));
}

GPtrArray *pictures_posted(Store *store, int64_t thread, int64_t limit, GError **error)
{
    return store_all(
        store, &post_row, error,
        "SELECT coalesce(nullif(trim(replace(text, ifnull(remark, ''), ''), char(10)), ''),"
        " e.files ->> '$[0].name', 'screenshot') AS name, delivery ->> 'link' AS link, e.files, number,"
        " ifnull(remark, '') AS remark, repo, approved FROM posts AS e LEFT JOIN pictures USING (thread, key)"
        " WHERE thread = ? AND key LIKE '%" POST_PICTURE "' AND NOT " POST_IS_WITHDRAWN " ORDER BY id DESC LIMIT ?",
        sql_int(thread), sql_int(limit));
}

PullPictures *pull_pictures_get(Store *store, int64_t pull, GError **error)
{
    PullPictures *row = NULL;
    bool read = store_one(store, &pull_row, &row, error,
                          "SELECT ifnull(settled_for, '') AS settled_for, branch, ifnull(urls, '{}') AS urls"
                          " FROM (SELECT ? AS pull) LEFT JOIN pull_pictures USING (pull)",
                          sql_int(pull));
    return read ? row : NULL;
}

bool pull_pictures_put(Store *store, int64_t pull, const PullPictures *pictures, GError **error)
{
    return store_exec(store, error, "REPLACE INTO pull_pictures VALUES (?, ?, ?, ?)", sql_int(pull),
                      sql_text(pictures->settled_for), sql_text(pictures->branch), sql_json(pictures->urls));
}
