#include "bot/workspaces/allowance.h"

#include <string.h>

#include "base/json.h"
#include "bot/config/config.h"
#include "bot/config/settings.h"

/* The machine's own package clients named it, so it may be a company's mirror on a private address. */
static void add_lane_host(json_t *hosts, const char *host_and_port)
{
    const char *colon = host_and_port ? strrchr(host_and_port, ':') : NULL;
    guint64 port = 0;
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXUINT16, &port, NULL))
        return;
    g_autofree char *name = g_strndup(host_and_port, (size_t)(colon - host_and_port));
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        json_t *known = json_array_get(hosts, i);
        if (g_str_equal(json_get_text(known, "host", ""), name) && json_get_int(known, "port", 0) == (int64_t)port) {
            json_object_set_new(known, "internal", json_true());
            return;
        }
    }
    json_array_append_new(hosts, json_pack("{s:s, s:i, s:b}", "host", name, "port", (int)port, "internal", true));
}

json_t *allowance_hosts(const Rules *rules, const json_t *installation)
{
    json_t *hosts = json_deep_copy(json_object_get(rules->document, "hosts"));
    const char *name;
    json_t *lane;
    json_object_foreach (json_object_get(installation, "lanes"), name, lane) {
        if (!g_strv_contains((const char *const *)rules->lanes, name))
            continue;
        const json_t *needed = json_object_get(lane, "hosts");
        for (size_t i = 0; i < json_array_size(needed); i++)
            add_lane_host(hosts, json_string_value(json_array_get(needed, i)));
    }
    return hosts;
}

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

WorkspaceConfig allowance_config(Config *config, const json_t *installation)
{
    /* Read first, so that old rules never travel under a new number. */
    json_int_t version = rules_version(config);
    g_autoptr(Rules) rules = rules_get(config);
    return (WorkspaceConfig){version, allowance_hosts(rules, installation), allowance_limits(config)};
}
