/* How a turn's progress message looks. */
#pragma once
#include "bot/store/slack_outbox.h"

enum { LINE_BYTES = 200, MAX_TASKS = 12 };

typedef enum { TASK_PENDING, TASK_IN_PROGRESS, TASK_COMPLETE } TaskState;

typedef struct {
    char step[LINE_BYTES + 1], detail[LINE_BYTES + 1];
    size_t tasks;
    struct {
        char title[LINE_BYTES + 1];
        TaskState state;
    } plan[MAX_TASKS];
} ProgressView;

char *progress_headline(const ProgressView *view, const ProgressRow *turn);

/* With `native_plan`, the plan is Slack's own block. Otherwise it is lines of text. */
json_t *progress_blocks(const ProgressView *view, const ProgressRow *turn, const char *headline, bool native_plan);
