/* The tables `transcript`, `prompts` and `picture_copies`: what the model has been told and has said. */
#pragma once
#include "bot/store/store.h"

/* The JSON is text here, so that the reader can skip one damaged row and keep the thread. */
typedef struct {
    int64_t id, turn;
    char *item;
    char *step_result; /* of the step that the row refers to, or NULL */
} TranscriptRow;

/* An array of TranscriptRow: the thread's last "start" row and all after it. */
GPtrArray *transcript_rows(Store *store, int64_t thread, GError **error);

/* `step` is 0, or the step whose result is the item's text. */
G_GNUC_WARN_UNUSED_RESULT
bool transcript_append(Store *store, int64_t thread, int64_t turn, const char *role, const json_t *item, int64_t step,
                       int64_t *id, GError **error);

G_GNUC_WARN_UNUSED_RESULT
bool transcript_count_replies(Store *store, int64_t turn, int64_t *count, GError **error);

typedef struct {
    int64_t reply; /* the row of the reply that made the call */
    int64_t fingerprint;
    bool failed;
} CallOutcome;

/* An array of CallOutcome for the turn's tool rows that have a "reply", oldest first, summarised ones included. */
GPtrArray *transcript_call_outcomes(Store *store, int64_t thread, int64_t turn, GError **error);

/* A system prompt with its tools, as JSON text, by its SHA-256. `*prompt` is NULL if there is none. */
G_GNUC_WARN_UNUSED_RESULT
bool prompt_find(Store *store, const char *id, char **prompt, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool prompt_add(Store *store, const char *id, const char *prompt, GError **error);

/* The copies of a picture that fit a model's limits, by the original's file id. `*copies` is NULL if there are none. */
G_GNUC_WARN_UNUSED_RESULT
bool picture_copies_find(Store *store, const char *id, json_t **copies, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool picture_copies_set(Store *store, const char *id, const json_t *copies, GError **error);
