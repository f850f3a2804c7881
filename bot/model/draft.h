/* A reply while its events arrive. Nothing here does input or output. */
#pragma once
#include "bot/model/model.h"

/* A part in the making. */
typedef struct {
    enum { PIECE_IGNORED, PIECE_TEXT, PIECE_CALL, PIECE_REASONING } kind;
    int64_t index; /* the protocol's own number for it */
    GString *text; /* of a call: its arguments */
    char *id, *name;
    json_t *native;
    const char *native_text; /* the member of `native` that `text` becomes; optional */
} Piece;

typedef enum { DRAFT_OPEN, DRAFT_FINISHED, DRAFT_CUT_OFF, DRAFT_OVERFLOWED, DRAFT_REFUSED, DRAFT_FAULTED } DraftState;

typedef struct {
    const struct Protocol *protocol;
    GPtrArray *pieces;
    DraftState state;
    bool closed;      /* nothing more is to come */
    GString *refusal; /* the model's reason, if it gave one */
    json_t *fault;    /* the error event */
    Usage usage;      /* with a cost only if the server named one */
} Draft;

Draft *draft_new(const struct Protocol *protocol);
void draft_free(Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)

/* An SseHandler whose data is the draft. */
bool draft_read_event(void *data, const char *event, size_t size, GError **error);

/* The parts, fit to be stored and sent again: no blank text, no reasoning that leads nowhere, and calls whose names
 * and arguments every provider accepts. */
json_t *draft_parts(const Draft *draft);

/* For the protocols. */
Piece *draft_add(Draft *draft, int kind, int64_t index);
Piece *draft_find(const Draft *draft, int kind, int64_t index); /* the newest such piece, or NULL */
void draft_set_fault(Draft *draft, json_t *fault);

/* Sets the counter if the member is a believable count. */
void draft_count(int64_t *counter, const json_t *usage, const char *key);

/* Reads usage in OpenAI's manner, where the input's count includes the cached tokens. */
void draft_count_openai(Draft *draft, const json_t *usage, const char *input, const char *output);

bool draft_is_blank(const char *text);

/* Parses what jansson alone would not: bad UTF-8, NULs and lone surrogates become U+FFFD. NULL if it is not JSON. */
json_t *draft_parse_json(const char *text, size_t size);
