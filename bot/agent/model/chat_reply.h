/* Reading a reply of Chat Completions: the two functions of its Protocol. */
#pragma once
#include "bot/agent/model/partial_reply.h"

void chat_read_event(PartialReply *partial, json_t *event);
void chat_read_done(PartialReply *partial);
