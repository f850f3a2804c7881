/* The commands that are answered at once, outside any turn. */
#pragma once
#include "bot/agent/agent.h"
#include "bot/agent/commands.h"

/* SQL: whether two keys of messages are both times, as in Incoming, and the first is the later. */
#define KEY_TIME(key) "iif(" key " GLOB '[0-9]*.[0-9][0-9][0-9][0-9][0-9][0-9]', CAST(" key " AS REAL), NULL)"
#define KEY_IS_LATER(key, other) "ifnull(" KEY_TIME(key) " > " KEY_TIME(other) ", 0)"

/* Answers a row of `messages` and marks it read. Fails only if the store does. */
bool instant_handle(Agent *agent, const Thread *thread, const json_t *message, GError **error);

char *instant_stop(const Instant *instant, GError **error);
char *instant_status(const Instant *instant, GError **error);
char *instant_help(const Instant *instant, GError **error);
char *instant_login(const Instant *instant, GError **error);
char *instant_allow(const Instant *instant, GError **error);
char *instant_accept(const Instant *instant, GError **error);

/* A sentence on what the thread has pushed so far. */
char *instant_describe_pushed(Agent *agent, const Thread *thread);

/* Whether anything runs in the background of the thread's workspace. */
bool instant_has_jobs(Agent *agent, const Thread *thread);
