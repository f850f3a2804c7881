/* How providers and servers differ from the protocol that they speak. */
#pragma once
#include "base/error.h"
#include "bot/agent/model/model.h"

typedef enum {
    QUIRK_BEARER = 1 << 0,        /* the key is a bearer token, whatever the protocol */
    QUIRK_VERTEX = 1 << 1,        /* the model is in the path, and the version in the body */
    QUIRK_CACHES_MARKED = 1 << 2, /* Chat caches only what is marked */
    QUIRK_NO_CACHE_TTL = 1 << 3,
    QUIRK_NO_CACHE_MARKS = 1 << 4,
    QUIRK_NO_EAGER_INPUT = 1 << 5,
    QUIRK_NO_EFFORT = 1 << 6,
    QUIRK_NO_STREAM_OPTIONS = 1 << 7,
    QUIRK_NO_USER_AFTER_TOOL = 1 << 8,
    QUIRK_SHORT_CALL_IDS = 1 << 9,        /* nine letters or digits */
    QUIRK_SIGNED_CALLS = 1 << 10,         /* a reply's first call must have a signature */
    QUIRK_MAX_COMPLETION_TOKENS = 1 << 11 /* in place of max_tokens, the only name that Ollama knows */
} Quirk;

/* Those that the model's id and address show, and those that its server has taught this process. */
unsigned provider_quirks(const Model *model);

/* The first quirk that an error asks for and the model lacks, or 0. `said` is the error in lower case. */
unsigned provider_quirk_in(const Model *model, const char *said);

/* Keeps the model's quirks for its id and address, until the process ends. */
void provider_remember(const Model *model);

typedef struct {
    ErrorCode code;
    const char *next_step; /* NULL for the code's usual one */
} Meaning;

/* Whether an error's words, in lower case, say more than its status does. */
bool provider_meaning_of(const char *said, Meaning *meaning);
