/* The answer to one download, from the cache or from the server, scrubbed of credentials. */
#pragma once
#include "workspace/gateway/downloader/cache.h"
#include "workspace/gateway/downloader/download.h"

typedef struct Answer Answer;

typedef struct {
    const Origin *origin; /* must outlive the answer, as must the download */
    const Download *download;
    DownloadCache *cache; /* may be NULL */
    bool confirmed;       /* the server has just confirmed the kept copy */
    /* Called when there is more to read. It may not use the answer. */
    void (*changed)(void *data);
    void *data;
} AnswerSpec;

Answer *answer_begin(const AnswerSpec *spec);
void answer_free(Answer *answer);

typedef struct {
    int status;
    GPtrArray *headers;
    int64_t length; /* of the body, or -1 */
    bool has_body;
    GError *warning; /* to report, or NULL */
} AnswerHead;

/* NULL until it has come. */
const AnswerHead *answer_head(const Answer *answer);

typedef enum { ANSWER_WAITING, ANSWER_MORE, ANSWER_ENDED, ANSWER_FAILED } AnswerState;

/* Appends the next piece of the body, for ANSWER_MORE. The server is read only as fast as this is called. */
AnswerState answer_read(Answer *answer, GString *out, GError **error);

/* Whether the cache now holds this answer. */
bool answer_is_kept(const Answer *answer);
