/* The rules for a download-only host: which requests pass, and what is left of one that does. Pure. */
#pragma once
#include "workspace/gateway/downloader/origin.h"
#include "workspace/gateway/downloader/posts.h"

enum {
    DOWNLOAD_MAX_HEAD = 16384,
    DOWNLOAD_MAX_PATH = 1024,
    DOWNLOAD_MAX_QUERY = 3072, /* a signed link, to which registries redirect, can take 2,000 */
    DOWNLOAD_MAX_HEADER = 256, /* a longer value is left out */
};

/* A request's head, as the workspace sent it. */
typedef struct {
    const char *method, *target;
    const GPtrArray *headers;
    bool has_body, upgrades;
} RequestHead;

/* A request that may leave. Nothing of the workspace's own goes out but what is here. */
typedef struct {
    char *target;          /* as the workspace knows it */
    char *upstream_target; /* may hold a secret */
    bool head_only;
    const ReadOnlyPost *post;           /* NULL for GET and HEAD */
    GString *body;                      /* of a POST */
    GPtrArray *headers;                 /* those that may change the content of the reply */
    GPtrArray *conditions;              /* Range and If-* */
    bool revalidate;                    /* the client will not take a kept copy unchecked */
    const OriginCredential *credential; /* the origin's, or NULL */
} Download;

void download_free(Download *download);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Download, download_free)

/* These fail with ERROR_UPLOAD_NOT_ALLOWED, or with ERROR_INVALID for what is not HTTP as clients write it. */
Download *download_admit(const Origin *origin, const RequestHead *head, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool download_add_body(const Origin *origin, Download *download, const void *data,
                                                 size_t size, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool download_check_body(const Origin *origin, const Download *download, GError **error);

/* A GET of another target with the same headers, and no condition. */
Download *download_sibling(const Origin *origin, const Download *download, const char *target, GError **error);

/* For what a parser finds before the rules see the request. */
bool download_fail_long_head(GError **error, const Origin *origin);
bool download_fail_malformed(GError **error, const Origin *origin, const char *cause);
