/* Who can read a thread, which decides whether its agent's grants hold there. */
#pragma once
#include "bot/config/rules.h"

typedef struct {
    char *channel;   /* its id; NULL for a direct message */
    bool shared;     /* with another organisation */
    bool has_guests; /* these two are facts about a channel */
    GStrv others;    /* of a direct message: its people who are in none of the agent's channels; may be NULL */
    GError *problem; /* why the surface could not say; the other facts may then be incomplete */
} Audience;

void audience_clear(Audience *audience);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Audience, audience_clear)

/* Whether it is a channel that the agent's list does not cover. */
bool audience_is_unnamed(const AgentRules *agent, const Audience *audience);

/* For policy_decide. Fails with ERROR_CHANNEL_NOT_ALLOWED. */
bool audience_check(const Rules *rules, const AgentRules *agent, const Audience *audience, GError **error);
