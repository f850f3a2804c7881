#include "bot/chat/slack/audience.h"

#include <string.h>

#include "bot/chat/slack/messages.h"

/* With more channels than this, it is cheaper to ask Slack first which ones a person is in. */
enum { FEW_CHANNELS = 4 };

typedef struct {
    Channels *channels;
    const Rules *rules;
    const AgentRules *agent;
    double max_age_s;
    Wait wait;
    Audience *audience;
} Survey;

static bool has_few_channels(const AgentRules *agent)
{
    return g_strv_length(agent->channels) <= FEW_CHANNELS && !agent_lists_channel(agent, EVERY_CHANNEL);
}

static void note_problem(const Survey *survey, const Membership *answer)
{
    if (answer->problem && !survey->audience->problem)
        survey->audience->problem = g_error_copy(answer->problem);
}

static bool has_outsiders(const Membership *channel)
{
    return channel->shared || json_object_size(channel->outsiders) > 0;
}

/* An outsider counts only where an admin has allowed outsiders, and a star names no channel that has any. */
static bool is_in(const Survey *survey, const char *id, const char *person)
{
    const char *user = person + strlen(SLACK_PERSON);
    const AgentRules *agent = survey->agent;
    bool listed = agent_lists_channel(agent, id);
    if (!listed && !agent_lists_channel(agent, EVERY_CHANNEL))
        return false;
    g_autoptr(Membership) channel = channels_get(survey->channels, id, survey->max_age_s, survey->wait);
    if (json_object_get(channel->members, user) && agent_allows_outsiders(agent, id))
        return true;
    note_problem(survey, channel);
    if (channel->problem || !json_object_get(channel->members, user))
        return false;
    if (!listed)
        return !has_outsiders(channel);
    /* A shared channel's people are not looked into one by one. */
    g_autoptr(Membership) about = channel->shared
                                      ? channels_get(survey->channels, person, survey->max_age_s, survey->wait)
                                      : membership_ref(channel);
    note_problem(survey, about);
    return !about->problem && !json_object_get(about->outsiders, user);
}

/* For look-ups that follow from an answer, and so were not begun with the message: they must be as fresh as it is. */
static Survey after(const Survey *survey, const Membership *answer)
{
    Survey next = *survey;
    next.max_age_s = MIN(survey->max_age_s, (double)(g_get_monotonic_time() - answer->asked_us) / G_USEC_PER_SEC);
    return next;
}

static bool is_in_any(const Survey *survey, const char *person)
{
    if (has_few_channels(survey->agent)) {
        for (char **id = survey->agent->channels; *id; id++)
            if (is_in(survey, *id, person))
                return true;
        return false;
    }
    g_autoptr(Membership) own = channels_get(survey->channels, person, survey->max_age_s, survey->wait);
    note_problem(survey, own);
    Survey next = after(survey, own);
    for (void *each = json_object_iter(own->members); each; each = json_object_iter_next(own->members, each))
        if (is_in(&next, json_object_iter_key(each), person))
            return true;
    return false;
}

/* An admin's channels do not matter, so Slack is not asked. */
static void add_if_other(const Survey *survey, const char *person, GStrvBuilder *others)
{
    if (rules_role(survey->rules, person) != ROLE_MEMBER || !is_in_any(survey, person))
        g_strv_builder_add(others, person);
}

static void survey_channel(const Survey *survey, const char *id, GStrvBuilder *others)
{
    g_autoptr(Membership) channel = channels_get(survey->channels, id, survey->max_age_s, survey->wait);
    note_problem(survey, channel);
    if (!channel->group || channel->problem || agent_lists_channel(survey->agent, id)) {
        survey->audience->channel = g_strdup(id);
        survey->audience->shared = channel->shared;
        survey->audience->has_guests = json_object_size(channel->outsiders) > 0;
        return;
    }
    Survey next = after(survey, channel);
    for (void *each = json_object_iter(channel->members); each; each = json_object_iter_next(channel->members, each)) {
        g_autofree char *person = g_strconcat(SLACK_PERSON, json_object_iter_key(each), NULL);
        if (!json_object_get(channel->absent, json_object_iter_key(each)))
            add_if_other(&next, person, others);
    }
}

void slack_read_audience(void *channels, const Thread *thread, double max_age_s, Wait wait, Audience *audience)
{
    g_autoptr(Rules) rules = rules_get(channels_config(channels));
    Survey survey = {channels, rules, rules_agent(rules, thread->agent), max_age_s, wait, audience};
    SlackThread place = slack_thread_at(thread->address);
    g_autoptr(GStrvBuilder) others = g_strv_builder_new();
    if (!survey.agent)
        audience->channel = g_strdup(place.channel);
    else if (thread_is_direct(thread))
        add_if_other(&survey, thread->requester, others);
    else
        survey_channel(&survey, place.channel, others);
    audience->others = g_strv_builder_end(others);
}

void slack_prefetch_audience(Channels *channels, const char *channel, bool direct, const char *user)
{
    g_autoptr(Rules) rules = rules_get(channels_config(channels));
    g_autofree char *person = g_strconcat(SLACK_PERSON, user, NULL);
    const AgentRules *agent = rules_agent(rules, DEFAULT_AGENT);
    if (rules->grants->len + rules->mcp_servers->len == 0 || (direct && rules_role(rules, person) != ROLE_MEMBER))
        return;
    if (!direct || !has_few_channels(agent)) {
        channels_prefetch(channels, direct ? person : channel);
        return;
    }
    for (char **id = agent->channels; *id; id++)
        channels_prefetch(channels, *id);
}
