/* The parts of one step of the loop. */
#pragma once
#include "bot/agent/loop.h"
#include "bot/agent/loop_transcript.h"
#include "bot/agent/model/model.h"
#include "bot/agent/repeats.h"
#include "bot/store/messages.h"

/* One run of the loop. */
typedef struct {
    const LoopParts *parts;
    Store *store;
    Config *config;
    Turn *turn;
    Transcript *transcript;
    Model *model;     /* opened again for each step, since its settings may change */
    ModelTries tries; /* for the reply that is awaited */
    Repeats repeats;
    int unusable_replies; /* in a row */
    bool answer_is_posted;
} Loop;

/* loop_input.c: adds a note of the facts that have changed, and the messages that the model has not seen. */
bool loop_add_input(Loop *loop, GError **error);
bool loop_add_facts(Loop *loop, GError **error);

/* A message as an "input" row holds it; what the model is told of its context and its words; and that with its files.
 */
json_t *loop_input_entry(const Message *message, bool is_request);
char *loop_input_words(const json_t *entry);
char *loop_input_text(Store *store, const json_t *entry);

/* Appends copies of the pictures to `images`, and any remarks on them to `text`. */
void loop_add_pictures(Loop *loop, const json_t *files, json_t *images, GString *text);

/* loop_request.c: one request, if the rules and the turn's limits allow it, with its cost recorded. */
ModelReply *loop_send(Loop *loop, ModelRequest request, GError **error);

/* The model's next reply. Shortens or trims the conversation if the provider will not take it as it is. */
ModelReply *loop_ask(Loop *loop, GError **error);

/* After a failure that set `tries.again`: tells the thread, and waits until the next try is due. */
bool loop_await_retry(Loop *loop, const GError *cause, GError **error);

/* loop_compact.c: about how many tokens the next request holds. */
int64_t loop_estimate_tokens(const Loop *loop);

/* Begins a new conversation, well within `window` tokens, from a summary of this one and its last steps. */
bool loop_compact(Loop *loop, int64_t window, GError **error);
