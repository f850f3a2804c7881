#include "bot/chat/slack/channel_upgrade.h"

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/chat/slack/membership.h"
#include "bot/config/edits.h"
#include "bot/config/principal.h"
#include "bot/store/facts.h"

#define FACT "channels_named_by_upgrade"

static bool review(SlackApi *api, People *people, const char *id, GError **error)
{
    g_autoptr(Membership) channel = membership_of_channel(&(MembershipQuery){api, people, id, .with_members = true});
    bool internal = !channel->shared && !channel->group && json_object_size(channel->outsiders) == 0;
    if (internal && channel->problem)
        return fail_take(error, &channel->problem);
    g_autoptr(Rules) rules = rules_get(api->config);
    if (internal || agent_allows_outsiders(rules_agent(rules, DEFAULT_AGENT), id))
        return true;
    log_warn("the upgrade has left %s out of the default agent's channels, since it is no internal channel", id);
    json_auto_t *args = json_pack("{s:s, s:s}", "channel", id, "state", "off");
    g_autofree char *summary = g_strdup_printf("Upgrade: leave out %s, which is no internal channel", id);
    return rules_change(api->config, OPERATOR, summary, edit_agent_channel, args, error);
}

bool channel_upgrade_finish(Store *store, SlackApi *api, People *people)
{
    json_auto_t *left = NULL;
    if (!fact_get_document(store, FACT, &left, NULL))
        return false;
    bool settled = true;
    for (size_t i = json_array_size(left); i-- > 0 && wait_check(api->wait, NULL);) {
        const char *id = json_string_value(json_array_get(left, i)) ?: "";
        g_autoptr(GError) problem = NULL;
        if (review(api, people, id, &problem)) {
            json_array_remove(left, i);
            settled &= fact_set_document(store, FACT, json_array_size(left) > 0 ? left : NULL, NULL);
        } else if (slack_may_retry(problem)) {
            settled = false;
        } else {
            log_warn("no repository can be used in %s, since Slack cannot say who is in it: %s. %s", id,
                     problem->message, error_next_step(problem));
        }
    }
    return settled;
}
