/* What the download cache may keep, under which key, and when it may answer without asking. Pure. */
#pragma once
#include "workspace/gateway/downloader/download.h"

/* Some registries let a version be withdrawn and published again, so even an artifact is checked once a day. */
enum { FRESHNESS_ARTIFACT_SECONDS = 24 * 60 * 60 };

/* A hash of all that the server is told, the credential included, so that no request can get another's answer. NULL
 * for a request that passes the cache by. */
char *freshness_key(const Origin *origin, const Download *download);

/* Whether the target is the file of one published version. */
bool freshness_is_artifact(const char *target);

/* Whether it asks for a project's page in a Python index. */
bool freshness_is_index_page(const Download *download);

/* The headers to keep with the body, or NULL if the reply is not to be kept. */
GPtrArray *freshness_headers_to_keep(const Download *download, int status, const GPtrArray *reply);

/* Whether a kept reply, which the server last confirmed `age_seconds` ago, needs no round trip. */
bool freshness_is_fresh(const Download *download, const GPtrArray *kept, int64_t age_seconds);

/* The headers that ask whether a kept reply still holds. There may be none. */
GPtrArray *freshness_conditions(const GPtrArray *kept);
