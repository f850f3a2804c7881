#include "bot/workspaces/lanes.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/store/facts.h"
#include "bot/store/secrets.h"
#include "bot/workspaces/allowance.h"
#include "bot/workspaces/internal.h"
#include "workspace/lanes/learn.h"

enum { LEARN_TIMEOUT_S = 600, SANDBOX_DISK_MB = 256 };

/* Sets found[table][key], or found[table] if `key` is NULL. A NULL value removes it. */
static bool remember(Store *store, const char *table, const char *key, json_t *value, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(store, error);
    json_auto_t *found = NULL;
    if (!transaction || !fact_get_document(store, FACT_LANES, &found, error))
        return false;
    found = found ?: json_object();
    json_t *parent = key ? json_ensure_object(found, table) : found;
    if (value)
        json_object_set(parent, key ?: table, value);
    else
        json_object_del(parent, key ?: table);
    return fact_set_document(store, FACT_LANES, found, error) && store_commit(transaction, error);
}

void lanes_note_registries(Workspaces *workspaces)
{
    g_autoptr(Rules) rules = rules_get(workspaces->config);
    g_autoptr(GError) error = NULL;
    if (rules->registries->len && !remember(workspaces->store, "moved", NULL, json_true(), &error))
        log_warn("noting the registries: %s", error->message);
}

static bool set_login(Store *store, const char *url, const char *login, GError **error)
{
    g_autofree char *name = allowance_login_name(&(Registry){.url = url});
    return secrets_set(store, name, login, error);
}

bool lanes_installed(Workspaces *workspaces, json_t *logins, GError **error)
{
    Store *store = workspaces->store;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    json_auto_t *found = NULL, *urls = json_array();
    if (!transaction || !fact_get_document(store, FACT_LANES, &found, error))
        return false;
    const json_t *earlier = json_object_get(found, "logins");
    for (size_t i = 0; i < json_array_size(earlier); i++)
        if (!set_login(store, json_string_value(json_array_get(earlier, i)), NULL, error))
            return false;
    const char *url;
    json_t *login;
    json_object_foreach (logins, url, login) {
        if (!set_login(store, url, json_string_value(login), error))
            return false;
        json_array_append_new(urls, json_string(url));
        /* Version 0.1.0 wrote such a token into the settings of each disk. */
        if (strstr(url, TOKEN_STAND_IN) && !remember(store, "moved", NULL, json_true(), error))
            return false;
    }
    json_t *learnt = json_object_get(found, "learnt");
    for (void *each = json_object_iter(learnt); each; each = json_object_iter_next(learnt, each))
        json_object_set_new(json_object_iter_value(each), "stale", json_true());
    return remember(store, "logins", NULL, urls, error) && remember(store, "learnt", NULL, learnt, error) &&
           store_commit(transaction, error);
}

/* Without those that admins added: a lane's own hosts must outlast them, and are the same for every agent. */
static GArray *machine_registries(const Allowance *allowance)
{
    GArray *registries = allowance_registries(allowance, NULL);
    return g_array_set_size(registries, registries->len - allowance->rules->registries->len);
}

json_t *lane_gateway_hosts(Workspaces *workspaces, const json_t *installation, const char *name)
{
    g_autoptr(Allowance) allowance = allowance_new(workspaces->config, workspaces->store, installation);
    g_autoptr(GArray) registries = machine_registries(allowance);
    json_auto_t *known = allowance_lane_hosts(allowance, NULL, lane_find(name));
    json_t *hosts = json_array();
    for (size_t i = 0; i < json_array_size(known); i++)
        gateway_hosts_add(hosts, json_string_value(json_array_get(known, i)));
    for (guint i = 0; i < registries->len; i++)
        if (g_str_equal(registry_at(registries, i)->lane, name))
            gateway_hosts_add_registry(hosts, registry_at(registries, i));
    return hosts;
}

typedef struct {
    Host *host;
    const char *name;
    Wait wait;
} CleanSandbox;

static json_t *call_clean(void *data, const char *op, json_t *taken_args, GError **error)
{
    const CleanSandbox *clean = data;
    json_auto_t *args = taken_args ?: json_object();
    json_object_set_new(args, "workspace", json_string(clean->name));
    return host_call(clean->host, op, args, NULL, NULL, clean->wait, error);
}

static bool has_main_registry(const GArray *registries, const Lane *lane)
{
    for (guint i = 0; i < registries->len; i++)
        if (g_str_equal(registry_at(registries, i)->lane, lane->name) && !registry_at(registries, i)->scope)
            return true;
    return false;
}

/* Returns {"hosts", "registries"}. */
static json_t *learn_in(CleanSandbox *clean, const Allowance *allowance, const Lane *lane, const char *path_first,
                        GError **error)
{
    g_autoptr(GArray) registries = machine_registries(allowance);
    const LaneSandbox sandbox = {call_clean, clean, path_first, registries};
    const json_t *earlier = json_object_get(allowance_learnt(allowance, lane), "registries");
    json_auto_t *defaults = has_main_registry(registries, lane) ? json_deep_copy(earlier) ?: json_array()
                                                                : lane_learn_registries(lane, &sandbox, error);
    registries_add(registries, defaults);
    json_t *hosts = defaults ? lane_learn_hosts(lane, &sandbox, error) : NULL;
    return hosts ? json_pack("{s:o, s:O}", "hosts", hosts, "registries", defaults) : NULL;
}

/* One that failed at the install is tried again, since the client may be another, unless its registry is known: a
 * private one need not have the package that is tried. */
static bool is_known(const Allowance *allowance, const Lane *lane)
{
    const json_t *tried = json_object_get(json_object_get(allowance->installation, "lanes"), lane->name);
    json_auto_t *hosts = allowance_lane_hosts(allowance, NULL, lane);
    const json_t *learnt = allowance_learnt(allowance, lane);
    return (tried && json_array_size(hosts)) || (learnt && !json_get_bool(learnt, "stale", false));
}

/* In memory, and with nothing of the repository, so that only the client decides which hosts are asked for. */
static bool learn(Workspaces *workspaces, Context *context, Host *host, const Lane *lane, const char *path_first,
                  GError **error)
{
    g_autofree char *name = g_strconcat("lane-", lane->name, NULL);
    CleanSandbox clean = {host, name, wait_within(context->wait, LEARN_TIMEOUT_S)};
    g_autoptr(HeldKey) held = keyed_lock_acquire(workspaces->network_lock, name, clean.wait, error);
    if (!held)
        return false;
    g_auto(HostInfo) info = host_info(host);
    g_autoptr(Allowance) allowance = allowance_new(workspaces->config, workspaces->store, info.status.installation);
    if (is_known(allowance, lane))
        return true;
    json_auto_t *no_hosts = json_array();
    StartRequest request = {{allowance->rules->version, no_hosts, allowance_limits(workspaces->config)},
                            .memory_disk_mb = SANDBOX_DISK_MB};
    json_auto_t *started = call_clean(&clean, "workspace.start", start_request_format(&request), error);
    json_auto_t *learnt = started ? learn_in(&clean, allowance, lane, path_first, error) : NULL;
    clean.wait = wait_seconds(HOST_QUICK_S, NULL);
    json_decref(call_clean(&clean, "workspace.destroy", NULL, NULL));
    g_autofree char *key = allowance_learnt_key(allowance, lane);
    return learnt && remember(workspaces->store, "learnt", key, learnt, error);
}

/* The lanes that start on are never on by need, so most repositories have no entry. */
static json_t *needs_of(const char *const *names)
{
    json_auto_t *needs = json_array();
    for (const Lane *lane = lanes; lane->name; lane++)
        if (!lane->starts_on && g_strv_contains(names, lane->name))
            json_array_append_new(needs, json_string(lane->name));
    return json_array_size(needs) ? json_steal(&needs) : NULL;
}

static void report_broken(Context *context, const Lane *lane, GError **problem, GError **first)
{
    context_notice(context, "The %s lane does not work: %s. %s", lane->name, (*problem)->message,
                   error_next_step(*problem));
    fail_prefix(problem, "the workspace's %s lane does not work", lane->name);
    *first = *first ?: g_steal_pointer(problem);
}

bool lanes_provide(Workspaces *workspaces, Context *context, const char *repo, const char *const *names,
                   const char *path_first, GError **broken, GError **error)
{
    Host *host = slots_find(workspaces->slots, context->workspace->id).location.host;
    if (!host)
        return fail(error, ERROR_WORKSPACE_LOST, "the workspace is not awake");
    g_auto(HostInfo) info = host_info(host);
    g_autoptr(Allowance) allowance = allowance_new(workspaces->config, workspaces->store, info.status.installation);
    json_auto_t *needs = needs_of(names);
    const json_t *before = json_object_get(json_object_get(allowance->found, "needed"), repo);
    bool changed = (needs || before) && !json_equal(needs, before);
    if (changed && !remember(workspaces->store, "needed", repo, needs, error))
        return false;
    for (const Lane *lane = lanes; lane->name; lane++) {
        if (!g_strv_contains(names, lane->name) || is_known(allowance, lane))
            continue;
        g_autoptr(GError) problem = NULL;
        if (learn(workspaces, context, host, lane, path_first, &problem))
            changed = true;
        else if (!error_is(problem, ERROR_TOOL_MISSING) && wait_check(context->wait, NULL))
            report_broken(context, lane, &problem, broken);
    }
    if (changed)
        workspaces_reconfigure(workspaces);
    /* Another thread may have stored the same, and not have reached this workspace yet. */
    return wait_check(context->wait, error) &&
           (!needs || start_reconfigure(workspaces, context->workspace, host, context->wait, error));
}
