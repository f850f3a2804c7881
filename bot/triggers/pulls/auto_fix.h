/* Automatic fixes. Each is stored before its turn is asked for, and is answered once, whatever restarts intervene. */
#pragma once
#include "bot/review/pulls/locked_pull.h"
#include "bot/triggers/triggers.h"

/* One batch of feedback. Other people's words are in `context` and `shown` alone. */
typedef struct {
    json_t *keys;       /* of its events, each of which is taken once */
    json_t *context;    /* [{"author", "text"}], for the model */
    GString *shown;     /* Markdown, for the thread */
    char *subject;      /* "the failed checks of `1a2b3c4`" */
    const char *task;   /* what the model is to do about it */
    bool is_for_author; /* of someone else's pull request, so it is only passed on */
} Feedback;

/* Tells the thread and, if the rules allow one, stores a fix. */
bool auto_fix_begin(Triggers *triggers, const LockedPull *pull, const Feedback *feedback, GError **error);

/* Takes the unanswered fix, if any, a step further: asks for its turn, or answers once that has ended. */
bool auto_fix_advance(Triggers *triggers, LockedPull *pull, bool *fixing, GError **error);
