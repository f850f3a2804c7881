/* What a remote prints during a push: its hooks' words, without git's progress. Pure. */
#pragma once
#include <glib.h>

enum { SIDEBAND_MAX_BYTES = 6000 };

/* Starts as all zeros. */
typedef struct {
    char text[SIDEBAND_MAX_BYTES + 1];
    size_t size, line_start;
    gboolean after_return;
} Sideband;

/* The pieces may be cut anywhere. What does not fit is dropped. */
void sideband_append(Sideband *sideband, const char *piece, size_t size);

/* Without white space at its ends. Borrowed; append nothing after this. */
const char *sideband_finish(Sideband *sideband);
