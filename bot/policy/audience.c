#include "bot/policy/audience.h"

#include "base/error.h"

void audience_clear(Audience *audience)
{
    g_free(audience->channel);
    g_strfreev(audience->others);
    g_clear_error(&audience->problem);
}

bool audience_is_unnamed(const AgentRules *agent, const Audience *audience)
{
    return audience->channel && !agent_lists_channel(agent, audience->channel) &&
           !agent_lists_channel(agent, EVERY_CHANNEL);
}

/* The options replace a whole list, so a hint must repeat what is there. */
static char *list_with(GStrv list, const char *item)
{
    g_autofree char *present = g_strjoinv(",", list);
    return g_strconcat(present, *present ? "," : "", item, NULL);
}

static bool fail_unknown(const GError *problem, GError **error)
{
    return fail(error, ERROR_CHANNEL_NOT_ALLOWED,
                "no repository can be used while Slack cannot say who is in the channel: %s" NEXT_STEP "%s",
                problem->message, error_next_step(problem));
}

static const char *what_it_holds(const AgentRules *agent)
{
    return agent->grants->len > 0 ? "repositories" : "MCP servers";
}

static bool check_channel(const AgentRules *agent, const Audience *audience, GError **error)
{
    if (audience_is_unnamed(agent, audience)) {
        g_autofree char *channels = list_with(agent->channels, audience->channel);
        return fail(error, ERROR_CHANNEL_NOT_ALLOWED,
                    "no admin has allowed the agent \"%s\" to use %s in this channel" NEXT_STEP
                    "An admin can allow that with the button, or with `thimble agent set %s --channels %s`.",
                    agent->name, what_it_holds(agent), agent->name, channels);
    }
    if (agent_allows_outsiders(agent, audience->channel))
        return true;
    if (!audience->shared && !audience->has_guests)
        return !audience->problem || fail_unknown(audience->problem, error);
    g_autofree char *channels = list_with(agent->allow_outsiders, audience->channel);
    return fail(error, ERROR_CHANNEL_NOT_ALLOWED,
                "this channel %s, so no %s can be used in it" NEXT_STEP
                "Ask in an internal channel. If everyone here may see the code, an admin can confirm that with "
                "`thimble agent set %s --allow-outsiders %s`.",
                audience->shared ? "is shared with another organisation" : "has guests", what_it_holds(agent),
                agent->name, channels);
}

bool audience_check(const Rules *rules, const AgentRules *agent, const Audience *audience, GError **error)
{
    if (audience->channel)
        return check_channel(agent, audience, error);
    for (char **person = audience->others; person && *person; person++) {
        if (rules_role(rules, *person) != ROLE_MEMBER)
            continue;
        if (audience->problem)
            return fail_unknown(audience->problem, error);
        return fail(error, ERROR_CHANNEL_NOT_ALLOWED,
                    "in a direct message, %s can be used only if everyone in it is an admin or a member of "
                    "one of the agent's channels" NEXT_STEP
                    "Join one of those channels, or ask there. An admin chooses them with `thimble agent set %s "
                    "--channels IDS`.",
                    what_it_holds(agent), agent->name);
    }
    return true;
}
