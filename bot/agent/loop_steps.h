/* The parts of one step of the loop. */
#pragma once
#include "bot/agent/agent.h"
#include "bot/agent/loop_transcript.h"
#include "bot/agent/model/model.h"

/* loop_input.c: adds the messages that the model has not seen, and a note of the facts that have changed. */
bool loop_add_input(Agent *agent, Transcript *transcript, GError **error);
bool loop_add_facts(Agent *agent, Transcript *transcript, GError **error);

/* Appends copies of the pictures to `images`, and any remarks on them to `text`. */
void loop_add_pictures(Agent *agent, Turn *turn, const json_t *files, json_t *images, GString *text);

/* loop_request.c: one request, if the rules and the turn's limits allow it, with its cost recorded. */
ModelReply *loop_send(Agent *agent, Turn *turn, const Model *model, ModelRequest request, GError **error);

/* The model's next reply. Shortens or trims the conversation if the provider will not take it as it is. */
ModelReply *loop_ask(Agent *agent, Transcript *transcript, const Model *model, GError **error);

/* loop_compact.c: about how many tokens the next request holds. */
int64_t loop_estimate_tokens(const Transcript *transcript, const Model *model);

/* Begins a new conversation, well within `window` tokens, from a summary of this one and its last steps. */
bool loop_compact(Agent *agent, Transcript *transcript, const Model *model, int64_t window, GError **error);
