/* Noticing a model that keeps making calls which have already failed. Nothing here does input or output. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum { REPEATS_TO_WARN = 2, REPEATS_TO_END = 11, REPEATS_REMEMBERED = 64 };

/* The latest different calls. */
typedef struct {
    int64_t fingerprints[REPEATS_REMEMBERED];
    unsigned added;
} SeenCalls;

typedef struct {
    SeenCalls succeeded;
    SeenCalls failed; /* since the last new success, which may have mended them */
    int64_t reply;    /* the latest that was counted, or that held a new call */
    unsigned count;   /* replies that repeated a failed call, since the last new call */
} Repeats;

/* The same for calls that differ only in the order of their arguments, or in null ones. Give NULL `args` where they
 * make no difference to a failure. `result` is the text of a call that succeeded, and otherwise NULL. */
int64_t repeats_fingerprint(const char *tool, const json_t *args, const char *result);

/* Notes a call that the reply with that number made. A success that was seen before, such as listing the same folder
 * again, is neither a repeat nor progress. */
void repeats_note(Repeats *repeats, int64_t reply, int64_t fingerprint, bool failed);
