/* What came of one tool call. It is stored once, in `steps`; the transcript only refers to it. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t step;
    char *notices, *output;
    json_t *images; /* an array of files */
    bool failed;
    GError *refusal; /* or NULL */
} StepResult;

/* `stored` is {"notices", "output", "images", "failed", "refusal": as error_to_json, or absent}. */
StepResult *step_result_parse(int64_t step, json_t *stored, GError **error);
void step_result_free(StepResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StepResult, step_result_free)

/* All its words as one text, as the model reads them. */
char *step_result_text(const StepResult *result);
