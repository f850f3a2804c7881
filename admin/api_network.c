/* Routes for what workspaces can reach: lanes, hosts and registries. */
#include "admin/api.h"
#include "base/error_field.h"
#include "base/json.h"
#include "bot/config/edits.h"
#include "bot/store/secrets.h"
#include "bot/workspaces/allowance.h"

static json_t *describe_lanes(const Allowance *allowance)
{
    json_t *rows = json_array();
    for (const Lane *lane = lanes; lane->name; lane++) {
        const json_t *chosen = json_object_get(allowance->rules->lanes, lane->name);
        const char *state = json_is_true(chosen) ? "on" : chosen || lane->starts_on ? "off" : "auto";
        json_array_append_new(rows, json_pack("{s:s, s:b, s:s, s:s, s:o, s:b, s:o?}", "lane", lane->name, "on",
                                              allowance_lane_is_on(allowance, NULL, lane), "state", state, "access",
                                              "download-only", "hosts", allowance_lane_hosts(allowance, NULL, lane),
                                              "works", allowance_lane_works(allowance, lane), "problem",
                                              json_deep_copy(allowance_lane_problem(allowance, lane))));
    }
    return rows;
}

static json_t *describe_hosts(const Rules *rules)
{
    json_t *rows = json_deep_copy(json_object_get(rules->document, "hosts"));
    for (guint i = 0; i < rules->hosts->len; i++) {
        const HostRule *host = rules->hosts->pdata[i];
        json_object_set_new(json_array_get(rows, i), "access",
                            json_string(host->download_only ? "download-only" : "tunnel"));
    }
    return rows;
}

static json_t *describe_registries(const Allowance *allowance)
{
    json_t *rows = json_array();
    g_autoptr(GArray) registries = allowance_registries(allowance, NULL);
    for (guint i = 0; i < registries->len; i++) {
        const Registry *each = registry_at(registries, i);
        if (each->name || each->login)
            json_array_append_new(rows, json_pack("{s:s?, s:s, s:s, s:s?, s:s?, s:b}", "name", each->name, "lane",
                                                  each->lane, "url", each->url, "scope", each->scope, "agent",
                                                  each->agent, "token", each->login != NULL));
    }
    return rows;
}

static json_t *list_network(ApiCall *call, GError **error)
{
    g_autoptr(SandboxProbe) probe = workspaces_probe(call->bot->workspaces, false, call->wait, error);
    if (!probe)
        return NULL;
    g_autoptr(Allowance) allowance = allowance_new(call->bot->config, call->bot->store, probe->installation);
    return json_pack("{s:o, s:o, s:o}", "lanes", describe_lanes(allowance), "hosts", describe_hosts(allowance->rules),
                     "registries", describe_registries(allowance));
}

static json_t *list_registries(ApiCall *call, GError **error)
{
    json_auto_t *network = list_network(call, error);
    return json_incref(json_object_get(network, "registries"));
}

/* Python's registries take a token only as a password. */
static Secret *authorization_of(const json_t *args)
{
    const char *token = json_get_text(args, "token", ""), *user = json_get_text(args, "user", NULL);
    if (!*token)
        return NULL;
    if (user || g_str_equal(json_get_text(args, "lane", ""), "pip"))
        return registry_basic(user ?: "__token__", token);
    return g_strconcat(g_str_has_prefix(token, "Bearer ") ? "" : "Bearer ", token, NULL);
}

static bool check_installation(ApiCall *call, GError **error)
{
    g_autoptr(SandboxProbe) probe = workspaces_probe(call->bot->workspaces, false, call->wait, error);
    return probe &&
           (!probe->installation || json_object_get(probe->installation, "registries") ||
            fail(error, ERROR_NOT_CONFIGURED,
                 "the sandbox was installed by a version that did not record the machine's registries" NEXT_STEP
                 "The operator runs `thimble sandbox install` once more."));
}

static bool set_login(ApiCall *call, const char *url, const char *login, GError **error)
{
    g_autofree char *name =
        allowance_login_name(&(Registry){.name = json_get_text(call->args, "name", ""), .url = url});
    return secrets_set(call->bot->store, name, login, error);
}

/* The address that the rules have under this name, or NULL. */
static const char *url_in(const Rules *rules, const ApiCall *call)
{
    const json_t *registries = json_object_get(rules->document, "registries");
    return json_get_text(json_object_get(registries, json_get_text(call->args, "name", "")), "url", NULL);
}

static json_t *add_registry(ApiCall *call, GError **error)
{
    const json_t *args = call->args;
    const char *typed = json_require_text(args, "url", error);
    g_autoptr(Secret) authorization = authorization_of(args), login = NULL;
    g_autofree char *url = typed ? registry_split(typed, authorization, &login, error) : NULL;
    if (!url)
        return or_null(fail_field(error, "url"));
    if (!check_installation(call, error))
        return NULL;
    json_auto_t *record =
        json_pack("{s:O*, s:O*, s:s, s:O*, s:O*, s:O*}", "name", json_object_get(args, "name"), "lane",
                  json_object_get(args, "lane"), "url", url, "scope", json_object_get(args, "scope"), "agent",
                  json_object_get(args, "agent"), "address", json_object_get(args, "address"));
    g_autoptr(Rules) before = rules_get(call->bot->config);
    /* A login must be there before the rules that use it, and must not be changed for rules that would be refused. */
    if (!api_try_rules(call, edit_add_registry, record, error) || !set_login(call, url, login, error))
        return NULL;
    json_auto_t *changed = api_change_rules(call, edit_add_registry, record, error);
    const char *earlier = url_in(before, call);
    if (!changed || (earlier && !g_str_equal(earlier, url) && !set_login(call, earlier, NULL, error)))
        return NULL;
    return json_steal(&changed);
}

static json_t *remove_registry(ApiCall *call, GError **error)
{
    g_autoptr(Rules) before = rules_get(call->bot->config);
    json_auto_t *changed = api_change_rules(call, edit_remove_registry, call->args, error);
    const char *url = url_in(before, call);
    return changed && (!url || set_login(call, url, NULL, error)) ? json_steal(&changed) : NULL;
}

const ApiRoute network_routes[] = {
    {"network.list", FOR_ADMINS, .run = list_network, .about = "Show what workspaces can reach",
     .gives = "the lists `lanes`, `hosts` and `registries`"},
    {"network.allow", FOR_ADMINS, "host internal address download_only", .edit = edit_allow_host,
     .about = "Let workspaces reach a host",
     .arguments = ARGUMENTS({"host", ARG_TEXT | ARG_REQUIRED, "`HOST` or `HOST:PORT`; the port is 443 by default"},
                            {"download_only", ARG_SWITCH, "refuse uploads to it"},
                            {"internal", ARG_SWITCH, "it may have a private or loopback address"},
                            {"address", ARG_TEXT, "an IP address to connect to, instead of looking the name up"})},
    {"network.remove", FOR_ADMINS, "host", .edit = edit_remove_host, .about = "Take a host off the list",
     .arguments = ARGUMENTS({"host", ARG_TEXT | ARG_REQUIRED, "`HOST` or `HOST:PORT`"})},
    {"network.lane", FOR_ADMINS, "lane state", .edit = edit_lane, .about = "Switch a package lane",
     .arguments = ARGUMENTS({"lane", ARG_TEXT | ARG_REQUIRED, "its name, as in `network.list`"},
                            {"state", ARG_TEXT | ARG_REQUIRED, "`on`, `off`, or `auto` for how it was at first"})},
    {"registry.list", FOR_ADMINS, .run = list_registries, .about = "List the private package registries",
     .gives = "a list with each one's `name`, `lane`, `url`, `scope` and `agent`, and whether it has a `token`"},
    /* The address is not recorded as typed, since it may hold a token. */
    {"registry.add", FOR_ADMINS, "name lane scope agent", .run = add_registry, .previews = true,
     .about = "Let workspaces install from a private registry", .gives = "the new `version` of the rules",
     .arguments = ARGUMENTS(
         {"name", ARG_TEXT | ARG_REQUIRED, "a name for it; one that exists is replaced"},
         {"lane", ARG_TEXT | ARG_REQUIRED, "the lane whose clients use it, such as `npm`"},
         {"url", ARG_TEXT | ARG_REQUIRED, "its address"}, {"token", ARG_TEXT, "its token, which no workspace sees"},
         {"user", ARG_TEXT, "send the token as this user's password"},
         {"scope", ARG_TEXT, "use it for this scope, beside the lane's own registry and not in its place"},
         {"agent", ARG_TEXT, "only for this agent"},
         {"address", ARG_TEXT, "an IP address to connect to, instead of looking the name up"})},
    {"registry.remove", FOR_ADMINS, "name", .run = remove_registry, .previews = true,
     .about = "Remove a private registry and its token", .gives = "the new `version` of the rules",
     .arguments = ARGUMENTS({"name", ARG_TEXT | ARG_REQUIRED, "its name"})},
    {0},
};
