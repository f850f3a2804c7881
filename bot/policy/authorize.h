/* Asking the policy under the current rules. */
#pragma once
#include "bot/config/config.h"
#include "bot/config/grants.h"
#include "bot/config/principal.h"
#include "bot/policy/policy.h"

/* authorize(config, error, ACTION_WORK, .agent = name): the arguments after `error` are a PolicyRequest's members. */
#define authorize(config, error, ...) authorize_request(config, &(PolicyRequest){.action = __VA_ARGS__}, error)

G_GNUC_WARN_UNUSED_RESULT
bool authorize_request(Config *config, const PolicyRequest *request, GError **error);

/* The ConfigGuard. */
bool authorize_rules_change(const Rules *current, const Rules *proposed, const char *actor, GError **error);

/* The agent's grant for a name or URL as someone typed it, if the agent may read it or, with `write`, push to it. */
G_GNUC_WARN_UNUSED_RESULT
Grant *authorize_repo(Config *config, Grantee grantee, const char *typed, bool write, GError **error);
