/* Routes for signing in and out. */
#include "admin/api.h"
#include "base/dialect.h"
#include "base/error.h"
#include "base/json.h"
#include "bot/config/sign_in.h"
#include "bot/policy/authorize.h"
#include "bot/store/history.h"

static json_t *begin_session(ApiCall *call, GError **error)
{
    g_autofree char *person =
        sign_in_person(call->bot->store, SIGN_IN_LINK, json_get_text(call->args, "token", ""), error);
    g_autoptr(Secret) session =
        person ? sign_in_issue(call->bot->store, call->bot->config, SIGN_IN_SESSION, person, error) : NULL;
    if (!session)
        return NULL;
    history_record(call->bot->store, &(HistoryEntry){.actor = person, .action = "session.begin"});
    return json_pack("{s:s}", "token", session);
}

static json_t *describe_session(ApiCall *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    const PersonRules *person = rules_person(rules, call->actor);
    return json_pack("{s:s, s:s?, s:s, s:b, s:b, s:s, s:s}", "person", call->actor, "name",
                     person ? person->name : NULL, "role", role_names[rules_role(rules, call->actor)], "may_configure",
                     api_may_configure(call), "paused", rules->paused, "version", THIMBLE_VERSION, "pull_name",
                     dialect_text("pull request"));
}

static json_t *end_sessions(ApiCall *call, GError **error)
{
    return sign_ins_delete_of(call->bot->store, call->actor, error) ? json_object() : NULL;
}

/* Only from the machine: a session that could make links would never run out. */
static json_t *make_link(ApiCall *call, GError **error)
{
    g_autoptr(Secret) link = sign_in_link(call->bot->store, call->bot->config, call->bot->page_url, call->actor, error);
    return link ? json_pack("{s:s, s:i}", "link", link, "minutes", SIGN_IN_LINK_MINUTES) : NULL;
}

static json_t *make_metrics_token(ApiCall *call, GError **error)
{
    g_autoptr(Secret) token = sign_in_issue(call->bot->store, call->bot->config, SIGN_IN_METRICS, call->actor, error);
    return token ? json_pack("{s:s}", "token", token) : NULL;
}

const ApiRoute session_routes[] = {
    {"session.begin", FOR_ANYONE, .run = begin_session, .about = "Exchange a sign-in link for a session",
     .gives = "the session's `token`, to send as a bearer token",
     .arguments =
         ARGUMENTS({"token", ARG_TEXT | ARG_REQUIRED, "what follows `#login=` in the link, which works once"})},
    {"session.get", FOR_SIGNED_IN, .run = describe_session, .about = "Say who is signed in",
     .gives = "the `person`, their `name` and `role`, `may_configure`, whether Thimble is `paused`, its `version`, and "
              "the forge's `pull_name` for a pull request"},
    {"session.end", FOR_SIGNED_IN, "", .run = end_sessions, .about = "Sign the caller out everywhere",
     .gives = "an empty object"},
    {"session.link", FOR_MACHINE, "", .run = make_link, .about = "Make a sign-in link for the operator",
     .gives = "the `link`, and the `minutes` for which it works"},
    {"metrics.token", FOR_ADMINS, "", .run = make_metrics_token,
     .about = "Make the token for /metrics, replacing the last", .gives = "the `token`"},
    {0},
};
