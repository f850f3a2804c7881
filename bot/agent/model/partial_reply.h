/* A reply while its events arrive. Nothing here does input or output. */
#pragma once
#include "bot/agent/model/model.h"

enum { REPLY_MAX_PIECES = 1024 };

typedef enum { PIECE_TEXT, PIECE_CALL, PIECE_REASONING } PieceKind;

/* A part in the making. */
typedef struct {
    PieceKind kind;
    int64_t index; /* the protocol's own number for it */
    GString *text; /* of a call: its arguments */
    char *id, *name;
    json_t *native;
    const char *native_text; /* the member of `native` that `text` becomes; optional */
    struct {
        size_t at;
        int64_t depth;
        bool opened, quoted;
    } scan; /* how far piece_is_whole has read */
    struct {
        json_t *object; /* within `native` */
        const char *member;
        GString *text;
    } joining;
} Piece;

typedef enum {
    REPLY_OPEN,
    REPLY_FINISHED,
    REPLY_CUT_OFF,
    REPLY_OVERFLOWED,
    REPLY_REFUSED,
    REPLY_FAULTED
} PartialReplyState;

typedef struct {
    const struct Protocol *protocol;
    GPtrArray *pieces;
    PartialReplyState state;
    bool closed;         /* nothing more is to come */
    size_t unweighed;    /* bytes of events since its size was last checked */
    GString *refusal;    /* the model's reason, if it gave one */
    json_t *fault;       /* the error event */
    Usage usage;         /* with a cost only if the server named one */
    int64_t hour_tokens; /* those of its cache writes that last an hour */
    char *stop_reason;   /* as the server named it */
    char *fallback;      /* the id of a model that took over */
    json_t *remark;      /* the last event that says something in words but is no error of the protocol's */
    json_t *attempts;    /* Anthropic's usage of each model that tried */
} PartialReply;

PartialReply *partial_reply_new(const struct Protocol *protocol);
void partial_reply_free(PartialReply *partial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PartialReply, partial_reply_free)

/* An SseHandler whose data is the partial reply. */
bool partial_reply_read_event(void *data, const char *event, size_t size, GError **error);

/* The parts, fit to be stored and sent again: no blank text, no reasoning that leads nowhere, and calls whose names
 * and arguments every provider accepts. */
json_t *partial_reply_parts(const PartialReply *partial);

/* For the protocols. */
Piece *partial_reply_add(PartialReply *partial, PieceKind kind, int64_t index);
Piece *partial_reply_find(const PartialReply *partial, PieceKind kind,
                          int64_t index); /* the newest such piece, or NULL */
/* Whether a call's arguments so far close every bracket that they open. It reads each byte only once. */
bool piece_is_whole(Piece *piece);

/* Appends to a text within the piece's `native`, one text at a time. The object has the whole of it only after
 * piece_end_joining, or in partial_reply_parts, since a JSON string cannot grow without being copied. */
void piece_join(Piece *piece, json_t *object, const char *member, const char *more);
void piece_end_joining(Piece *piece);

void partial_reply_set_fault(PartialReply *partial, json_t *fault);
void partial_reply_set_reason(PartialReply *partial, const char *reason);

/* Sets the counter if the member is a believable count. */
void partial_reply_count(int64_t *counter, const json_t *usage, const char *key);

/* Reads usage in OpenAI's manner, where the input's count includes the cached tokens. */
void partial_reply_count_openai(PartialReply *partial, const json_t *usage, const char *input, const char *output);

bool is_blank(const char *text);
