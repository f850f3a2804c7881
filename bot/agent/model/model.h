/* One interface to a language model, whichever protocol it speaks.
 *
 * A conversation is an array of items in no provider's format:
 *
 *   {"role": "user" or "note", "text", "images": [file]}         a note is from Thimble itself
 *   {"role": "assistant", "model", "parts": [part]}
 *   {"role": "tool", "call": its id, "text", "images": [file], "failed"}
 *
 * and a part is one of:
 *
 *   {"type": "text", "text"}
 *   {"type": "call", "id", "name", "args", "problem": why it cannot be run, or absent}
 *   {"type": "reasoning"}
 *
 * A part's "native" member is opaque. It goes back only to the model that wrote it. */
#pragma once
#include "base/secret.h"
#include "base/wait.h"
#include "bot/agent/model/credentials.h"
#include "bot/config/config.h"
#include "bot/config/connections.h"
#include "bot/config/prices.h"
#include "bot/store/usage.h"

typedef struct {
    Store *store; /* for the pictures in a request */
    const struct Protocol *protocol;
    char *name;     /* PROTOCOL/ID */
    const char *id; /* within `name` */
    char *url;      /* the base, with no slash at its end */
    Credentials credentials;
    unsigned quirks; /* see providers.h */
    char *effort;    /* NULL leaves it to the provider */
    bool sees_images, falls_back;
    int64_t context_tokens, output_tokens, idle_s, retries;
    char *prices; /* as in model_prices */
} Model;

/* The agent's model as it is configured now, or THIMBLE_MODEL's if `agent` is NULL. */
Model *model_open(Store *store, Config *config, Connections *connections, const char *agent, GError **error);
/* The same for a name as an agent has it, which may be empty. */
Model *model_open_named(Store *store, Config *config, Connections *connections, const char *name, GError **error);
void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

typedef struct {
    const char *system;
    json_t *tools; /* [{"name", "description", "parameters"}]; optional */
    json_t *items;
    const char *cache_key; /* the same throughout a conversation; NULL for a request that is not worth caching */
    int64_t thread, turn;  /* that pay for it; may be 0 */
} ModelRequest;

typedef enum {
    MODEL_FINISHED,
    MODEL_CUT_OFF, /* at the output limit: run none of its calls */
} ModelEnding;

typedef struct {
    json_t *parts;
    ModelEnding ending;
    int64_t tokens; /* of the request and the reply together; 0 if the server did not say */
    Usage usage;
    char *stop_reason; /* in the server's words; may be NULL */
    char *fallback;    /* the id of the model that answered in this one's place; NULL if none did */
} ModelReply;

/* How the tries for one reply have gone. Start with zeroes. */
typedef struct {
    unsigned failures, silences, broken_replies;
    bool again; /* the last failure may pass, so try again after `delay_s` */
    double delay_s, waited_s;
} ModelTries;

/* Tries the request once, and records what that cost, also on failure. ERROR_CONTEXT_OVERFLOW means that the request is
 * too long, and ERROR_INVALID that something in it was rejected. */
ModelReply *model_send(const Model *model, const ModelRequest *request, ModelTries *tries, Wait wait, GError **error);
void model_reply_free(ModelReply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModelReply, model_reply_free)

bool item_is(const json_t *item, const char *role);
bool part_is(const json_t *part, const char *type);
bool parts_have(const json_t *parts, const char *type);

/* The text parts as paragraphs; empty if there are none. */
char *parts_text(const json_t *parts);

/* Servers repeat ids, omit them, or use characters that the next provider would reject. Gives those calls new ones.
 * `items`, which may be NULL, came before. */
void parts_mend_call_ids(json_t *parts, const json_t *items);

/* An embedded prompt: "prompt.txt" or "summary.txt". */
const char *model_text(const char *name);
