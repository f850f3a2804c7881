/* The tables `pictures` and `pull_pictures`: what the browser has made, and what of it a pull request shows. */
#pragma once
#include "bot/store/store.h"

/* An id is this and the picture's number. */
#define PICTURE_ID_PREFIX "p"

typedef struct {
    int64_t number; /* from 1, in its thread */
    char *key;      /* of its post, whether or not it has one */
    json_t *files;
    char *remark; /* Thimble's own addition to any caption; may be empty */
    char *fault;  /* why it may not be posted, or NULL */
    char *repo;   /* whose pull requests may show it, or NULL */
    bool posted, withdrawn;
} PictureRow;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PictureRow, row_free)

/* Gives it the next number. */
PictureRow *picture_row_add(Store *store, int64_t thread, const PictureRow *picture, GError **error);

/* By the id as someone typed it. Fails with ERROR_NOT_FOUND if the thread has none such. */
PictureRow *picture_row_get(Store *store, int64_t thread, const char *id, GError **error);

/* Lets a public repository show it. */
G_GNUC_WARN_UNUSED_RESULT
bool picture_row_approve(Store *store, int64_t thread, int64_t number, GError **error);

typedef struct {
    char *name; /* its caption, else its file's name */
    char *link; /* where its surface shows it; may be NULL */
    json_t *files;
    int64_t number; /* 0 for one that was posted before pictures had ids */
    char *remark;
    char *repo; /* may be NULL */
    bool approved;
} PicturePost;

/* An array of PicturePost: those that are posted and not withdrawn, newest first. */
GPtrArray *pictures_posted(Store *store, int64_t thread, int64_t limit, GError **error);

typedef struct {
    char *settled_for; /* names the pictures for which nothing is left to do */
    char *branch;      /* for a forge that keeps them in one; NULL until the forge may hold any */
    json_t *urls;      /* {ID: [URL]} */
} PullPictures;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PullPictures, row_free)

/* A pull request that has no row has empty members. */
PullPictures *pull_pictures_get(Store *store, int64_t pull, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool pull_pictures_put(Store *store, int64_t pull, const PullPictures *pictures, GError **error);
