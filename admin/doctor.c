/* Live checks of everything that Thimble needs: `thimble doctor`, and the tests behind the set-up checklist. */
#include <errno.h>
#include <string.h>
#include <sys/statvfs.h>

#include "admin/api.h"
#include "admin/doctor_forge.h"
#include "admin/doctor_report.h"
#include "base/confine/confine.h"
#include "base/error.h"
#include "base/json.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/worker.h"
#include "bot/agent/model_check.h"
#include "bot/chat/slack/api.h"
#include "bot/chat/slack/slack.h"
#include "bot/chat/slack/trial.h"
#include "bot/config/settings.h"
#include "bot/config/store_setup.h"
#include "bot/policy/authorize.h"
#include "bot/repos/coding.h"
#include "bot/repos/repos.h"
#include "bot/store/facts.h"
#include "bot/workspaces/fleet.h"
#include "workspace/cluster/cluster.h"

enum { CHECK_TIMEOUT_S = 90 };

static json_t *list_channels(ApiCall *call, Wait wait, GError **error)
{
    g_autoptr(SlackApi) api = slack_api_new(call->bot->config, call->bot->connections, wait, error);
    return api ? slack_list_take(api, "users.conversations",
                                 json_pack("{s:s}", "types", "public_channel,private_channel"), "channels",
                                 PRIORITY_URGENT, error)
               : NULL;
}

static const PersonRules *first_owner(const Rules *rules)
{
    for (guint i = 0; i < rules->people->len; i++)
        if (((const PersonRules *)rules->people->pdata[i])->role == ROLE_OWNER)
            return rules->people->pdata[i];
    return NULL;
}

/* An owner's direct message disturbs nobody else. Failing that, a channel of this organisation's alone. */
static char *try_posting(ApiCall *call, Wait wait, GError **error)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    const PersonRules *owner = first_owner(rules);
    const char *place = owner ? strchr(owner->id, ':') + 1 : NULL;
    json_auto_t *channels = owner ? json_array() : list_channels(call, wait, error);
    if (!channels)
        return NULL;
    for (size_t i = 0; !place && i < json_array_size(channels); i++)
        if (!json_get_bool(json_array_get(channels, i), "is_ext_shared", false))
            place = json_get_text(json_array_get(channels, i), "id", NULL);
    if (!place)
        return g_strdup("; posting is not tested until there is an owner or a channel");
    g_autoptr(SlackApi) api = slack_api_new(call->bot->config, call->bot->connections, wait, error);
    return api && slack_trial(api, call->bot->store, place, error)
               ? g_strdup_printf("; posted, edited and uploaded in %s", owner ? "an owner's direct message" : place)
               : NULL;
}

static char *check_slack(ApiCall *call, Wait wait, GError **error)
{
    json_auto_t *who = slack_check(call->bot->chat, wait, error);
    json_auto_t *status = who && call->bot->slack ? slack_status(call->bot->slack) : NULL;
    /* Just after new tokens the socket is still on its way, so give it a moment before blaming it. */
    for (Wait brief = wait_within(wait, 10); status && !g_str_equal(json_get_text(status, "state", ""), "connected");) {
        if (!wait_sleep(0.1, brief, NULL))
            return or_null(json_is_object(json_object_get(status, "problem"))
                               ? fail_from_json(error, json_object_get(status, "problem"))
                               : fail(error, ERROR_UNAVAILABLE, "the tokens work, but the socket has not opened"));
        json_decref(status);
        status = slack_status(call->bot->slack);
    }
    if (!who)
        return NULL;
    g_autofree char *tried = json_get_bool(call->args, "silent", false) ? g_strdup("") : try_posting(call, wait, error);
    return tried ? g_strdup_printf("@%s in %s%s", json_get_text(who, "bot_user", ""), json_get_text(who, "team", ""),
                                   tried)
                 : NULL;
}

static char *check_owner(ApiCall *call, Wait wait, GError **error)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    const PersonRules *owner = first_owner(rules);
    if (!owner)
        return or_null(fail(error, ERROR_NOT_CONFIGURED,
                            "no Slack account is an owner, so nobody can allow a host or sign in from Slack" NEXT_STEP
                            "Add yours: `thimble people set MEMBER_ID owner`."));
    g_autoptr(SlackApi) api = slack_api_new(call->bot->config, call->bot->connections, wait, error);
    json_auto_t *found =
        api ? slack_call_take(api, "users.info", json_pack("{s:s}", "user", strchr(owner->id, ':') + 1),
                              PRIORITY_URGENT, error)
            : NULL;
    return found ? g_strdup_printf("%s is an owner", owner->name ?: owner->id) : NULL;
}

static char *check_model(ApiCall *call, Wait wait, GError **error)
{
    bool brief = json_get_bool(call->args, "silent", false);
    return model_check(call->bot->store, call->bot->config, call->bot->connections, brief, wait, error);
}

static char *check_sandbox(ApiCall *call, Wait wait, GError **error)
{
    json_auto_t *status = coding_describe(call->bot->repos, true, wait, error);
    if (!status || !coding_check_on(call->bot->repos, wait, error))
        return NULL;
    return g_strdup_printf("On, with limits by %s", json_get_text(status, "limits", ""));
}

static char *check_channels(ApiCall *call, Wait wait, GError **error)
{
    json_auto_t *channels = list_channels(call, wait, error);
    size_t count = json_array_size(channels), named = 0;
    if (count == 0)
        return or_null(channels &&
                       fail(error, ERROR_NOT_CONFIGURED,
                            "the bot is in no channel" NEXT_STEP "In a Slack channel, type `/invite @thimble`."));
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    for (size_t i = 0; i < count; i++) {
        const char *id = json_get_text(json_array_get(channels, i), "id", "");
        const AgentRules *agent = rules_agent(rules, rules_agent_for(rules, id));
        named += agent_lists_channel(agent, id) || agent_lists_channel(agent, EVERY_CHANNEL);
    }
    if (named > 0)
        return g_strdup_printf("in %zu %s, with %zu named for an agent", count, count == 1 ? "channel" : "channels",
                               named);
    const char *first = json_get_text(json_array_get(channels, 0), "id", "");
    return or_null(fail(error, ERROR_NOT_CONFIGURED,
                        "none of the bot's channels is named for an agent, so it can use no repository there" NEXT_STEP
                        "Name one, such as #%.80s: `thimble agent set default --channels %.40s`.",
                        json_get_text(json_array_get(channels, 0), "name", first), first));
}

static char *check_storage(ApiCall *call, Wait wait G_GNUC_UNUSED, GError **error)
{
    struct statvfs disk;
    if (statvfs(call->bot->state_dir, &disk) < 0)
        return or_null(fail_errno(error, errno, "looking at %s", call->bot->state_dir));
    uint64_t bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    g_autofree char *room = text_size(bytes);
    if (bytes >> 20 < (uint64_t)setting_number(call->bot->config, SETTING_min_free_disk_mb))
        return or_null(fail(error, ERROR_DISK_FULL, "only %s is free in %s, less than min_free_disk_mb", room,
                            call->bot->state_dir));
    if (!fact_set_number(call->bot->store, "checked_ms", now_ms(), error) ||
        !store_check_key(call->bot->store, call->service->environment, error))
        return NULL;
    g_autofree char *worker = worker_describe();
    return g_strdup_printf("the store can be written; %s free in %s; workspaces and their disks belong to %s", room,
                           call->bot->state_dir, worker);
}

static char *check_landlock(ApiCall *call G_GNUC_UNUSED, Wait wait G_GNUC_UNUSED, GError **error)
{
    return confine_check_landlock(error) ? g_strdup("it limits the files that helper processes can open") : NULL;
}

static bool lacks_landlock(const json_t *environment G_GNUC_UNUSED)
{
    return !confine_has_landlock();
}

static char *check_nats(ApiCall *call, Wait wait G_GNUC_UNUSED, GError **error)
{
    if (!cluster_is_configured(call->service->environment))
        return or_null(fail(error, ERROR_NOT_CONFIGURED,
                            "THIMBLE_NATS_URL is not set; only other hosts need it" NEXT_STEP
                            "To add hosts, follow docs/hosts.md."));
    g_autofree char *state = cluster_probe(call->service->environment, error);
    return state && fleet_nats_state(call->bot->workspaces, error) != NATS_DOWN ? g_steal_pointer(&state) : NULL;
}

static const struct {
    const char *name, *title;
    char *(*run)(ApiCall *call, Wait wait, GError **error);
    bool (*applies)(const json_t *environment); /* if it is not for every installation */
} checks[] = {
    {"storage", "Storage", .run = check_storage},
    {"slack", "Slack", .run = check_slack},
    {"owner", "Owner's Slack account", .run = check_owner},
    {"forge", "Forge", .run = doctor_check_forge},
    {"model", "Model", .run = check_model},
    {"grant", "Grants", .run = doctor_check_grants},
    {"sandbox", "Coding sandbox", .run = check_sandbox},
    {"landlock", "Landlock", .run = check_landlock, .applies = lacks_landlock},
    {"invite", "Channels", .run = check_channels},
    {"nats", "NATS", .run = check_nats, .applies = cluster_is_configured},
};

static bool fail_no_check(const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", checks[i].name);
    return fail(error, ERROR_NOT_FOUND, "no check is named '%.64s'" NEXT_STEP "Name one of these: %s.", name,
                names->str);
}

/* [{"check", "title", "ok", "detail", "problem"}], for the named `check` or for all. */
static json_t *run_checks(ApiCall *call, GError **error)
{
    const char *only = json_get_text(call->args, "check", NULL);
    json_auto_t *results = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        if (only ? !g_str_equal(only, checks[i].name)
                 : checks[i].applies && !checks[i].applies(call->service->environment))
            continue;
        g_autoptr(GError) problem = NULL;
        g_autofree char *detail = checks[i].run(call, wait_within(call->wait, CHECK_TIMEOUT_S), &problem);
        json_auto_t *result =
            json_pack("{s:s, s:s, s:b, s:o, s:o?}", "check", checks[i].name, "title", checks[i].title, "ok", !problem,
                      "detail", json_text(detail), "problem", problem ? error_to_json(problem) : NULL);
        json_array_append_new(results, secret_mask_json(result));
    }
    return json_array_size(results) > 0 ? json_steal(&results) : or_null(fail_no_check(only, error));
}

static json_t *write_report(ApiCall *call, GError **error)
{
    json_auto_t *results = run_checks(call, error);
    return results ? doctor_report(call->bot, results, error) : NULL;
}

static json_t *describe_slack(ApiCall *call, GError **error)
{
    return call->bot->slack ? slack_status(call->bot->slack)
                            : or_null(fail(error, ERROR_UNAVAILABLE, "the service is not running"));
}

/* [{"id", "name", "shared"}] of the channels that the bot is in. */
static json_t *describe_channels(ApiCall *call, GError **error)
{
    json_auto_t *channels = list_channels(call, wait_within(call->wait, CHECK_TIMEOUT_S), error);
    json_t *described = channels ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(channels); i++) {
        const json_t *channel = json_array_get(channels, i);
        const char *id = json_get_text(channel, "id", "");
        json_array_append_new(described,
                              json_pack("{s:s, s:s, s:b}", "id", id, "name", json_get_text(channel, "name", id),
                                        "shared", json_get_bool(channel, "is_ext_shared", false)));
    }
    return described;
}

const ApiRoute doctor_routes[] = {
    {"doctor.run", FOR_ADMINS, .run = run_checks},
    {"doctor.report", FOR_ADMINS, .run = write_report},
    {"slack.channels", FOR_ADMINS, .run = describe_channels},
    {"slack.status", FOR_ADMINS, .run = describe_slack},
    {0},
};
