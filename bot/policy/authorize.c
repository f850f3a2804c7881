#include "bot/policy/authorize.h"

bool authorize_request(Config *config, const PolicyRequest *request, GError **error)
{
    g_autoptr(Rules) rules = rules_get(config);
    return policy_decide(rules, request, error);
}

bool authorize_rules_change(const Rules *current, const Rules *proposed, const char *actor, GError **error)
{
    PolicyRequest request = {proposed ? ACTION_CHANGE_RULES : ACTION_CONFIGURE, actor, .proposed = proposed};
    return policy_decide(current, &request, error);
}

Grant *authorize_repo(Config *config, Grantee grantee, const char *typed, bool write, GError **error)
{
    g_autoptr(Rules) rules = rules_get(config);
    g_autofree char *repo = grant_parse_name(typed, error);
    PolicyRequest request = {write ? ACTION_WRITE_REPO : ACTION_READ_REPO, .agent = grantee.agent,
                             .scope = grantee.scope, .repo = repo};
    Grant *grant = repo && policy_decide(rules, &request, error) ? grant_find(rules, grantee.agent, repo) : NULL;
    if (grant && grantee.scope)
        grant->write &= grantee.scope->write;
    return grant;
}
