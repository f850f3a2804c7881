#include "admin/doctor.h"

#include <errno.h>
#include <string.h>
#include <sys/statvfs.h>

#include "admin/api.h"
#include "admin/doctor_forge.h"
#include "admin/doctor_mcp.h"
#include "base/confine/confine.h"
#include "base/error.h"
#include "base/json.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/worker.h"
#include "bot/agent/model_check.h"
#include "bot/chat/slack/api.h"
#include "bot/chat/slack/people.h"
#include "bot/chat/slack/slack.h"
#include "bot/chat/slack/trial.h"
#include "bot/config/settings.h"
#include "bot/config/store_setup.h"
#include "bot/policy/authorize.h"
#include "bot/policy/automation_rights.h"
#include "bot/repos/coding.h"
#include "bot/repos/repos.h"
#include "bot/store/facts.h"
#include "bot/workspaces/allowance.h"
#include "bot/workspaces/fleet.h"
#include "workspace/cluster/cluster.h"

enum { CHECK_TIMEOUT_S = 90, SILENT_TIMEOUT_S = 30 };

void doctor_add_problem(GError **all, const char *subject, const GError *problem)
{
    g_autoptr(GError) before = g_steal_pointer(all);
    const char *fix = error_next_step(problem);
    if (!before) {
        fail(all, error_code(problem), "%s: %s" NEXT_STEP "%s", subject, problem->message, fix);
        return;
    }
    bool is_named = strstr(error_next_step(before), fix) != NULL;
    fail(all, error_code(before), "%s; %s: %s" NEXT_STEP "%s%s%s", before->message, subject, problem->message,
         error_next_step(before), is_named ? "" : " ", is_named ? "" : fix);
}

json_t *doctor_list_channels(const Bot *bot, Wait wait, GError **error)
{
    g_autoptr(SlackApi) api = slack_api_new(bot->config, bot->connections, wait, error);
    return api ? slack_list_take(api, "users.conversations",
                                 json_pack("{s:s}", "types", "public_channel,private_channel"), "channels",
                                 PRIORITY_URGENT, error)
               : NULL;
}

/* The first owner who can use Thimble. If there is none, it says why the first cannot. */
static bool find_owner(const Bot *bot, Wait wait, Sender *owner, GError **error)
{
    g_autoptr(Rules) rules = rules_get(bot->config);
    g_autoptr(GError) first = NULL;
    for (guint i = 0; i < rules->people->len; i++) {
        const PersonRules *person = rules->people->pdata[i];
        if (person->role != ROLE_OWNER)
            continue;
        g_autoptr(SlackApi) api = slack_api_new(bot->config, bot->connections, wait, error);
        if (!api)
            return false;
        if (people_examine(api, bot->store, strchr(person->id, ':') + 1, owner, first ? NULL : &first))
            return true;
    }
    return first ? fail_take(error, &first)
                 : fail(error, ERROR_NOT_CONFIGURED,
                        "no Slack account is an owner, so nobody can allow a host or sign in from Slack" NEXT_STEP
                        "Add yours: `thimble people set MEMBER_ID owner`.");
}

/* An owner's direct message disturbs nobody else. Failing that, a channel of this organisation's alone. */
static char *try_posting(ApiCall *call, Wait wait, GError **error)
{
    Sender found;
    const Sender *owner = find_owner(call->bot, wait, &found, NULL) ? &found : NULL;
    const char *place = owner ? strchr(owner->id, ':') + 1 : NULL;
    json_auto_t *channels = owner ? json_array() : doctor_list_channels(call->bot, wait, error);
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
    Sender owner;
    return find_owner(call->bot, wait, &owner, error) ? g_strdup_printf("%s is an owner", owner.name) : NULL;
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

/* The first lane that is on and does not work. */
static char *check_lanes(ApiCall *call, Wait wait, GError **error)
{
    g_autoptr(SandboxProbe) probe = workspaces_probe(call->bot->workspaces, false, wait, error);
    if (!probe)
        return NULL;
    g_autoptr(Allowance) allowance = allowance_new(call->bot->config, call->bot->store, probe->installation);
    for (const Lane *lane = lanes; lane->name; lane++) {
        if (!allowance_lane_is_on(allowance, NULL, lane) || allowance_lane_works(allowance, lane))
            continue;
        fail_from_json(error, allowance_lane_problem(allowance, lane));
        return or_null(fail_prefix(error, "the %s lane does not work", lane->name));
    }
    return g_strdup("none that is on has failed at the install");
}

static bool has_broken_lane(ApiCall *call)
{
    g_autoptr(SandboxProbe) probe = workspaces_probe(call->bot->workspaces, false, call->wait, NULL);
    g_autofree char *fine = probe ? check_lanes(call, call->wait, NULL) : NULL;
    return probe && !fine;
}

static char *check_channels(ApiCall *call, Wait wait, GError **error)
{
    json_auto_t *channels = doctor_list_channels(call->bot, wait, error);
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

static bool has_automations(ApiCall *call)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    return rules->automations->len > 0;
}

static bool check_joined(const json_t *channels, const Automation *automation, GError **error)
{
    for (size_t i = 0; i < json_array_size(channels); i++)
        if (g_str_equal(json_get_text(json_array_get(channels, i), "id", ""), automation->channel))
            return true;
    return fail(error, ERROR_NOT_CONFIGURED,
                "the bot is not in its channel, %s" NEXT_STEP
                "Type `/invite @thimble` there, or choose another channel.",
                automation->channel);
}

static char *check_automations(ApiCall *call, Wait wait, GError **error)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    json_auto_t *channels = doctor_list_channels(call->bot, wait, error);
    for (guint i = 0; channels && i < rules->automations->len; i++) {
        const Automation *automation = automation_at(rules, i);
        if (!automation->paused &&
            !(automation_check(rules, automation, error) && check_joined(channels, automation, error)))
            return or_null(fail_prefix(error, "the %s %s", automation_words[automation->kind], automation->name));
    }
    return channels ? g_strdup("each has its agent, its channel and its grants") : NULL;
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

static bool lacks_landlock(ApiCall *call G_GNUC_UNUSED)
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

static bool uses_nats(ApiCall *call)
{
    return cluster_is_configured(call->service->environment);
}

static bool has_grants(const Bot *bot)
{
    g_autoptr(Rules) rules = rules_get(bot->config);
    return rules->grants->len > 0;
}

typedef struct {
    const char *name, *title;
    char *(*run)(ApiCall *call, Wait wait, GError **error);
    bool (*applies)(ApiCall *call);   /* if it is not for every installation */
    bool (*is_begun)(const Bot *bot); /* if that takes more than a connection of the same name */
} Check;

static const Check checks[] = {
    {"storage", "Storage", .run = check_storage},
    {"slack", "Slack", .run = check_slack},
    {"owner", "Owner's Slack account", .run = check_owner},
    {"forge", "Forge", .run = doctor_check_forge},
    {"model", "Model", .run = check_model},
    {"grant", "Grants", .run = doctor_check_grants, .is_begun = has_grants},
    {"sandbox", "Coding sandbox", .run = check_sandbox},
    {"lanes", "Package lanes", .run = check_lanes, .applies = has_broken_lane},
    {"mcp", "MCP servers", .run = doctor_check_mcp, .applies = doctor_has_mcp},
    {"landlock", "Landlock", .run = check_landlock, .applies = lacks_landlock},
    {"invite", "Channels", .run = check_channels},
    {"schedules", "Schedules and alerts", .run = check_automations, .applies = has_automations},
    {"nats", "NATS", .run = check_nats, .applies = uses_nats},
};

static const Check *find_check(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
        if (g_str_equal(checks[i].name, name))
            return &checks[i];
    return NULL;
}

bool doctor_check_name(const char *name, GError **error)
{
    if (find_check(name))
        return true;
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", checks[i].name);
    return fail(error, ERROR_NOT_FOUND, "no check is named '%.64s'" NEXT_STEP "Name one of these: %s.", name,
                names->str);
}

GPtrArray *doctor_list(Service *service, Wait wait)
{
    ApiCall call = {service, service->bot, .wait = wait};
    GPtrArray *names = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
        if (!checks[i].applies || checks[i].applies(&call))
            g_ptr_array_add(names, (char *)checks[i].name);
    return names;
}

/* A wrong address or name is `not_configured` too, so the code alone does not tell. */
static bool is_untouched(const Check *check, const Bot *bot, const GError *problem)
{
    bool begun = check->is_begun ? check->is_begun(bot) : connections_have_any(bot->connections, check->name);
    return !begun && (error_is(problem, ERROR_NOT_CONFIGURED) || error_is(problem, ERROR_SANDBOX_OFF));
}

json_t *doctor_check(void *data, const char *name, bool silent, Cancel *cancel)
{
    Service *service = data;
    const Check *check = find_check(name);
    int limit_s = silent ? SILENT_TIMEOUT_S : CHECK_TIMEOUT_S;
    json_auto_t *args = json_pack("{s:b}", "silent", silent);
    ApiCall call = {service, service->bot, OPERATOR, args, .wait = wait_seconds(limit_s, cancel)};
    g_autoptr(GError) problem = NULL;
    g_autofree char *detail = check->run(&call, call.wait, &problem);
    if (error_is(problem, ERROR_TIMED_OUT) && !wait_check(call.wait, NULL)) {
        fail_prefix(&problem, "no answer came in %d s", limit_s);
        fail_next_step(&problem, "Check the address, and that this machine can reach it. Then test again.");
    }
    json_auto_t *result =
        json_pack("{s:s, s:s, s:b, s:o, s:o?, s:b}", "check", name, "title", check->title, "ok", !problem, "detail",
                  json_text(detail), "problem", problem ? error_to_json(problem) : NULL, "untouched",
                  is_untouched(check, service->bot, problem));
    return secret_mask_json(result);
}
