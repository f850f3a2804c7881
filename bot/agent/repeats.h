/* Noticing a model that keeps making calls which have already failed. Nothing here does input or output. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdint.h>

enum { REPEATS_TO_WARN = 2, REPEATS_TO_END = 11, REPEATS_REMEMBERED = 64 };

typedef struct {
    int64_t failed[REPEATS_REMEMBERED]; /* the latest different calls that failed since one succeeded */
    unsigned failed_count;
    int64_t reply;  /* of the latest call */
    unsigned count; /* replies in a row that held only calls which had already failed */
} Repeats;

/* The same for calls that differ only in the order of their arguments, or in null ones. Give NULL `args` where they
 * make no difference to the failure. Not 0. */
int64_t repeats_fingerprint(const char *tool, const json_t *args);

/* Notes a call that the reply with that number made. `fingerprint` is 0 if it succeeded. */
void repeats_note(Repeats *repeats, int64_t reply, int64_t fingerprint);
