/* The commands that are answered at once, outside any turn. */
#pragma once
#include "bot/agent/agent.h"
#include "bot/agent/commands.h"

/* Answers the message and marks it read. Fails only if the store does. */
bool instant_handle(Agent *agent, const Thread *thread, const Message *message, GError **error);

char *instant_stop(const Instant *instant, GError **error);
char *instant_status(const Instant *instant, GError **error);
char *instant_help(const Instant *instant, GError **error);
char *instant_login(const Instant *instant, GError **error);
char *instant_allow(const Instant *instant, GError **error);
char *instant_channel(const Instant *instant, GError **error);
char *instant_recipe(const Instant *instant, GError **error);
char *instant_decline(const Instant *instant, GError **error);
char *instant_remember(const Instant *instant, GError **error);
char *instant_promote(const Instant *instant, GError **error);
char *instant_schedule(const Instant *instant, GError **error);
char *instant_schedules(const Instant *instant, GError **error);
char *instant_accept(const Instant *instant, GError **error);

/* A sentence on what the thread has pushed so far. */
char *instant_describe_pushed(Agent *agent, const Thread *thread);

/* Whether anything runs in the background of the thread's workspace. */
bool instant_has_jobs(Agent *agent, const Thread *thread);
