#include "bot/workspaces/allowance.h"

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/config/grants.h"
#include "bot/config/settings.h"
#include "bot/store/facts.h"
#include "bot/store/secrets.h"

Limits allowance_limits(Config *config)
{
    return (Limits){
        .memory_mb = setting_number(config, SETTING_memory_mb),
        .max_processes = setting_number(config, SETTING_max_processes),
        .cpu_percent = setting_number(config, SETTING_cpu_percent) ?: LIMIT_NONE,
        .disk_mb = setting_number(config, SETTING_disk_mb),
        .min_free_disk_mb = setting_number(config, SETTING_min_free_disk_mb),
    };
}

char *allowance_login_name(const Registry *registry)
{
    return g_strdup_printf(SECRET_OF_REGISTRY, registry->name ?: "", registry->url);
}

static void read_login(Allowance *allowance, Store *store, const Registry *registry)
{
    g_autofree char *name = allowance_login_name(registry);
    g_autoptr(Secret) login = NULL;
    g_autoptr(GError) error = NULL;
    if (!secrets_get(store, name, &login, &error))
        log_warn("the registry %s is used without its login: %s", registry->url, error->message);
    if (!login)
        return;
    registry_register_login(login);
    json_object_set_new(allowance->logins, name, json_string(login));
}

Allowance *allowance_new(Config *config, Store *store, const json_t *installation)
{
    Allowance *allowance = g_new(Allowance, 1);
    *allowance = (Allowance){rules_get(config), installation, NULL, json_object(), false};
    g_autoptr(GError) error = NULL;
    if (!fact_get_document(store, FACT_LANES, &allowance->found, &error))
        log_warn("reading which lanes are needed: %s", error->message);
    const json_t *urls = json_object_get(allowance->found, "logins");
    for (size_t i = 0; i < json_array_size(urls); i++)
        read_login(allowance, store, &(Registry){.url = json_string_value(json_array_get(urls, i))});
    for (guint i = 0; i < allowance->rules->registries->len; i++)
        read_login(allowance, store, registry_at(allowance->rules->registries, i));
    return allowance;
}

void allowance_free(Allowance *allowance)
{
    rules_unref(allowance->rules);
    json_decref(allowance->found);
    json_decref(allowance->logins);
    g_free(allowance);
}

char *allowance_learnt_key(const Allowance *allowance, const Lane *lane)
{
    GString *key = g_string_new(lane->name);
    const json_t *records = json_object_get(allowance->installation, "registries");
    for (size_t i = 0; i < json_array_size(records); i++)
        if (lane_uses(lane, json_get_text(json_array_get(records, i), "lane", "")))
            g_string_append_printf(key, " %s", json_get_text(json_array_get(records, i), "url", ""));
    return g_string_free(key, FALSE);
}

const json_t *allowance_learnt(const Allowance *allowance, const Lane *lane)
{
    g_autofree char *key = allowance_learnt_key(allowance, lane);
    return json_object_get(json_object_get(allowance->found, "learnt"), key);
}

static bool is_for(const Registry *registry, const char *agent)
{
    return !agent || !registry->agent || g_str_equal(registry->agent, agent);
}

static bool is_granted(const Rules *rules, const char *agent, const char *repo)
{
    for (guint i = 0; i < rules->agents->len; i++) {
        const char *name = ((const AgentRules *)rules->agents->pdata[i])->name;
        if ((!agent || g_str_equal(name, agent)) && grant_rule(rules, name, repo))
            return true;
    }
    return false;
}

/* An admin who adds a registry means it to be used. */
static bool is_needed(const Allowance *allowance, const char *agent, const Lane *lane)
{
    const GArray *added = allowance->rules->registries;
    for (guint i = 0; i < added->len; i++)
        if (g_str_equal(registry_at(added, i)->lane, lane->name) && is_for(registry_at(added, i), agent))
            return true;
    const char *repo;
    json_t *needed;
    json_object_foreach (json_object_get(allowance->found, "needed"), repo, needed)
        if (json_array_has_text(needed, lane->name) && is_granted(allowance->rules, agent, repo))
            return true;
    return false;
}

/* New rules name the lanes that start on, so leaving one of those out is switching it off. */
bool allowance_lane_is_on(const Allowance *allowance, const char *agent, const Lane *lane)
{
    const json_t *chosen = json_object_get(allowance->rules->lanes, lane->name);
    return chosen ? json_is_true(chosen) : !lane->starts_on && is_needed(allowance, agent, lane);
}

/* One of the machine's that has a login stays, without it, since clients have no other to be pointed at. */
static GArray *without_private(GArray *registries)
{
    for (guint i = registries->len; i-- > 0;)
        if (registry_at(registries, i)->scope)
            g_array_remove_index(registries, i);
    return registries;
}

GArray *allowance_registries(const Allowance *allowance, const char *agent)
{
    GArray *registries = g_array_new(FALSE, FALSE, sizeof(Registry));
    for (const Lane *lane = lanes; lane->name; lane++)
        registries_add(registries, json_object_get(allowance_learnt(allowance, lane), "registries"));
    registries_add(registries, json_object_get(allowance->installation, "registries"));
    if (allowance->for_stranger)
        return without_private(registries);
    const GArray *added = allowance->rules->registries;
    for (int own = 0; own <= 1; own++)
        for (guint i = 0; i < added->len; i++)
            if ((registry_at(added, i)->agent != NULL) == own && is_for(registry_at(added, i), agent))
                g_array_append_vals(registries, registry_at(added, i), 1);
    for (guint i = 0; i < registries->len; i++) {
        g_autofree char *name = allowance_login_name(registry_at(registries, i));
        registry_at(registries, i)->login = json_get_text(allowance->logins, name, NULL);
    }
    return registries;
}

static void add_once(json_t *hosts, const char *host)
{
    if (host && !json_array_has_text(hosts, host))
        json_array_append_new(hosts, json_string(host));
}

/* The installer's, and those learnt since. */
static void add_proven_hosts(json_t *hosts, const Allowance *allowance, const Lane *lane)
{
    const json_t *records[] = {json_object_get(json_object_get(allowance->installation, "lanes"), lane->name),
                               allowance_learnt(allowance, lane)};
    for (size_t record = 0; record < G_N_ELEMENTS(records); record++) {
        const json_t *proven = json_object_get(records[record], "hosts");
        for (size_t i = 0; i < json_array_size(proven); i++)
            add_once(hosts, json_string_value(json_array_get(proven, i)));
    }
}

json_t *allowance_lane_hosts(const Allowance *allowance, const char *agent, const Lane *lane)
{
    json_t *hosts = json_array();
    add_proven_hosts(hosts, allowance, lane);
    g_autoptr(GArray) registries = allowance_registries(allowance, agent);
    for (guint i = 0; i < registries->len; i++) {
        g_autofree char *host = registry_host(registry_at(registries, i));
        if (lane_uses(lane, registry_at(registries, i)->lane))
            add_once(hosts, host);
    }
    return hosts;
}

json_t *allowance_hosts(const Allowance *allowance, const char *agent)
{
    return allowance_hosts_with(allowance, agent, json_object_get(allowance->rules->document, "hosts"));
}

json_t *allowance_hosts_with(const Allowance *allowance, const char *agent, const json_t *own)
{
    json_t *hosts = json_deep_copy(own) ?: json_array();
    json_auto_t *proven = json_array(), *used = json_array();
    for (const Lane *lane = lanes; lane->name; lane++) {
        if (!allowance_lane_is_on(allowance, agent, lane))
            continue;
        add_proven_hosts(proven, allowance, lane);
        add_once(used, lane->name);
        add_once(used, lane->includes);
    }
    for (size_t i = 0; i < json_array_size(proven); i++)
        gateway_hosts_add(hosts, json_string_value(json_array_get(proven, i)));
    g_autoptr(GArray) registries = allowance_registries(allowance, agent);
    for (guint i = 0; i < registries->len; i++)
        if (json_array_has_text(used, registry_at(registries, i)->lane))
            gateway_hosts_add_registry(hosts, registry_at(registries, i));
    return hosts;
}

/* Returns the "host:port" of the list that matches. */
static const char *find_host(const json_t *hosts, const char *host, int port)
{
    g_autofree char *wanted = port ? g_strdup_printf("%s:%d", host, port) : g_strconcat(host, ":", NULL);
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const char *each = json_string_value(json_array_get(hosts, i));
        if (port ? g_str_equal(each, wanted) : g_str_has_prefix(each, wanted))
            return each;
    }
    return NULL;
}

bool allowance_check_lanes(const Allowance *allowance, const char *agent, const char *host, int port, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    g_autofree char *target = NULL;
    const char *first = NULL;
    for (const Lane *lane = lanes; lane->name; lane++) {
        json_auto_t *hosts = allowance_lane_hosts(allowance, agent, lane);
        const char *found = find_host(hosts, host, port);
        if (!found || allowance_lane_is_on(allowance, agent, lane))
            continue;
        g_string_append_printf(names, "%sthe %s lane", first ? " and " : "", lane->name);
        first = first ?: lane->name;
        target = target ?: g_strdup(g_str_has_suffix(found, ":443") ? host : found);
    }
    return !first || fail(error, ERROR_HOST_NOT_ALLOWED,
                          "%s is not allowed: it belongs to %s, which must be switched on" NEXT_STEP
                          "An admin can run `thimble network lane %s on`, or for this host alone `thimble network "
                          "allow %s --download-only`.",
                          host, names->str, first, target);
}

/* A record from version 0.1.0 does not say what to point them back at. */
bool allowance_moves_clients(const Allowance *allowance)
{
    return json_object_get(allowance->installation, "registries") &&
           (allowance->for_stranger || allowance->rules->registries->len ||
            json_get_bool(allowance->found, "moved", false));
}

const json_t *allowance_lane_problem(const Allowance *allowance, const Lane *lane)
{
    const GArray *added = allowance->rules->registries;
    for (guint i = 0; i < added->len; i++)
        if (g_str_equal(registry_at(added, i)->lane, lane->name) && !registry_at(added, i)->scope)
            return NULL;
    const json_t *learnt = allowance_learnt(allowance, lane);
    if (learnt && !json_get_bool(learnt, "stale", false))
        return NULL;
    return json_object_get(json_object_get(json_object_get(allowance->installation, "lanes"), lane->name), "problem");
}

bool allowance_lane_works(const Allowance *allowance, const Lane *lane)
{
    const json_t *problem = allowance_lane_problem(allowance, lane);
    json_auto_t *hosts = allowance_lane_hosts(allowance, NULL, lane);
    return !problem || (json_array_size(hosts) > 0 &&
                        g_str_equal(json_get_text(problem, "code", ""), error_code_name(ERROR_UNAVAILABLE)));
}
