/* Finding out, as each turn begins, whether the agent's grants hold in its thread. */
#pragma once
#include "bot/agent/agent.h"
#include "bot/repos/access.h"

/* From what Slack says after the turn's message came, and after the turn before it ended. */
Access turn_access_find(Tools *tools, const Turn *turn);

/* For a post of the refusal: the button with which an admin names the channel, or NULL. */
json_t *turn_access_buttons(const Access *access);

/* Prepares a turn of the model's in a thread that holds no grant: tells the thread, once, and takes what was read of
 * repositories out of the conversation. If the refusal may pass, it fails with that instead, and the model forgets
 * nothing. */
G_GNUC_WARN_UNUSED_RESULT
bool turn_access_talk_only(Tools *tools, Turn *turn, const Access *access, GError **error);

/* Call it before posting the answer of a turn that began with its grants. Fails if the thread has read a repository and
 * has lost them since. Slack's silence withholds nothing here, or an outage would cost finished work its answer. */
G_GNUC_WARN_UNUSED_RESULT
bool turn_access_check_answer(Tools *tools, const Turn *turn, GError **error);
