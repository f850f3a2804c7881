/* What a reviewer should know before trusting a check. */
#pragma once
#include "bot/review/receipts/change.h"

/* Arrays of the paths that are part of the check, that lose tests, and that skip some. */
typedef struct {
    json_t *check, *deleted, *skipped;
} Notes;
void notes_clear(Notes *notes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Notes, notes_clear)

Notes notes_find(const Change *change);
