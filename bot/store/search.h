/* The indexes `thread_search` and `history_search`, which find any part of a word. Triggers keep them current. */
#pragma once
#include "bot/store/store.h"

/* What someone typed, as the parameters of a statement. Both are NULL for an empty search. */
typedef struct {
    char *match;      /* an FTS5 query */
    char *short_text; /* instead, for a text that is too short for the index: a JSON array of texts to look for */
} Search;

void search_clear(Search *search);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

/* The condition on an index's row for `short_text` as that parameter. */
#define SEARCH_HOLDS_SHORT(parameter) \
    "EXISTS (SELECT 1 FROM json_each(" parameter ") WHERE instr(lower(words), lower(value)))"

/* A row must hold every term, as text or as part of the name of one of its people. `typed` may be NULL. */
G_GNUC_WARN_UNUSED_RESULT bool search_parse(Store *store, const char *typed, Search *search, GError **error);

/* The words, but for text in double quotes, which is one term. A word that is too short for the index is joined to its
 * neighbour. */
GStrv search_terms(const char *typed);

/* An index keeps deleted words until it is written afresh. This does that, a little at a time. */
G_GNUC_WARN_UNUSED_RESULT bool search_erase_deleted(Store *store, Wait wait, GError **error);
