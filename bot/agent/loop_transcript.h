/* A thread's conversation with the model: rows that only revise.c ever changes, and the items (see model.h) that
 * replaying them gives. Besides items, a row can be:
 *
 *   {"role": "start", "prompt", "offer"}   begins a conversation, with a system prompt and tools that then never change
 *   {"role": "input", "messages"} what turn_take_input gave, kept until it has been made into items
 *   {"role": "trim", "keep_images", "withhold", "refused"}   leaves out something that came before; see transcript_trim
 *
 * A tool item with a "step" is stored without its "text", which is that step's result followed by its "remarks". */
#pragma once
#include "bot/conversation/turn.h"

typedef struct {
    Store *store;
    Turn *turn;
    json_t *prompt; /* {"system", "tools"} */
    size_t prompt_bytes;
    unsigned offer;    /* the OFFER_ bits that chose those tools */
    json_t *mcp_tools; /* the last of them, as they were when it gained OFFER_MCP; may be NULL */
    json_t *items;     /* each with its "row" and "turn" */
    json_t *calls;     /* the last reply's calls that have no result yet, each with its "key", "reply" and "turn" */
    json_t *input;     /* messages that are not items yet, or NULL */
    json_t *facts;     /* what notes have told the model so far, by name */
    int64_t steps;     /* replies in this turn */
    bool newly_masked; /* a row is from before its secret was known, so the model last saw it otherwise */
    int64_t revisions; /* of the thread, when it was loaded */
} Transcript;

/* Loads the thread's current conversation. A new thread has no prompt until transcript_begin. */
Transcript *transcript_open(Store *store, Turn *turn, GError **error);
void transcript_free(Transcript *transcript);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Transcript, transcript_free)

/* Loads it again if a message has been edited or deleted since, and then sets `*was_revised`, which is optional. */
bool transcript_refresh(Transcript *transcript, bool *was_revised, GError **error);

/* Begins the conversation, unless it has a prompt and stands as the model last saw it. Before a turn's first reply, it
 * also begins anew if `offer` adds tools. None is taken away, which would void the cache for nothing. `mcp_tools`
 * come with OFFER_MCP, and count only the first time. */
bool transcript_begin(Transcript *transcript, unsigned offer, json_t *mcp_tools, GError **error);

/* Stores a row with its secrets masked, and replays it. After a failure, use the transcript no more. */
bool transcript_add_take(Transcript *transcript, json_t *row, GError **error);

/* A note from Thimble, not yet added. */
json_t *transcript_note(const char *text);

/* Begins a new conversation with these items, all at once or not at all. */
bool transcript_restart(Transcript *transcript, const json_t *items, GError **error);

/* Reasoning is bound to everything before it. */
void transcript_drop_reasoning(json_t *item);

/* A copy of the items without their reasoning. Given "keep_images", only so
 * many of the newest pictures stay. Given "withhold", a turn's id, the last reply and what follows it lose their
 * content, but for that turn's own messages. Given "refused", a turn's id, all that follows the last reply before
 * that turn loses its content. */
json_t *transcript_trim(const json_t *items, const json_t *trim);
