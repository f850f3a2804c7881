/* Scratch sandboxes: in memory, with no network, no repository and nothing of the installation. A thread has at most
 * one, apart from its workspace. */
#pragma once
#include "bot/conversation/turn.h"

/* Starts the thread's scratch sandbox unless it is running, and keeps it until the turn ends. Returns the thread under
 * that sandbox's name, for the guest_* functions. */
Thread *scratch_wake(ToolCall *call, GError **error);

bool scratch_is_running(Bot *bot, const Thread *thread);
