/* `thimble doctor --report`. It is built only from names and numbers that Thimble chose, and from the checks' results,
 * so that it holds no credential and no word of a thread. */
#include "admin/doctor_report.h"

#include <curl/curl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/json.h"
#include "bot/config/settings.h"
#include "bot/store/history.h"

enum { REFUSALS_DAYS = 7 };

static json_t *describe_machine(void)
{
    struct utsname system;
    g_autofree char *name = g_get_os_info(G_OS_INFO_KEY_PRETTY_NAME);
    uname(&system);
    return json_pack("{s:o, s:s, s:s, s:i, s:I, s:s}", "system", json_text(name), "kernel", system.release,
                     "architecture", system.machine, "processors", g_get_num_processors(), "memory_mb",
                     (json_int_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20, "curl", curl_version());
}

/* An address can hold a login or a company's name. */
static json_t *describe_connections(Connections *connections)
{
    static const char *const shown[] = {"THIMBLE_MODEL", "THIMBLE_FORGE", NULL};
    json_auto_t *rows = connections_describe(connections);
    json_t *set = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *name = json_get_text(row, "name", "");
        if (json_get_text(row, "source", NULL))
            json_object_set(set, name, json_object_get(row, g_strv_contains(shown, name) ? "value" : "source"));
    }
    return set;
}

static json_t *changed_settings(const Rules *rules)
{
    json_auto_t *settings = settings_describe(rules);
    json_t *changed = json_object();
    for (size_t i = 0; i < json_array_size(settings); i++) {
        const json_t *setting = json_array_get(settings, i);
        json_t *value = json_object_get(setting, "value");
        if (!json_equal(value, json_object_get(setting, "default")))
            json_object_set_new(changed, json_get_text(setting, "key", ""),
                                json_is_string(value) ? json_string("(text left out)") : json_incref(value));
    }
    return changed;
}

static json_t *count_refusals(Store *store, GError **error)
{
    g_autoptr(GPtrArray) rows =
        history_count_refusals(store, now_ms() - (int64_t)REFUSALS_DAYS * 24 * 3600 * 1000, error);
    json_t *counts = rows ? json_object() : NULL;
    for (guint i = 0; rows && i < rows->len; i++) {
        const RefusalCount *row = rows->pdata[i];
        json_object_set_new(json_ensure_object(counts, row->action), row->outcome, json_integer(row->count));
    }
    return counts;
}

json_t *doctor_report(const Bot *bot, json_t *checks, GError **error)
{
    json_t *refusals = count_refusals(bot->store, error);
    if (!refusals)
        return NULL;
    g_autoptr(Rules) rules = rules_get(bot->config);
    json_auto_t *report =
        json_pack("{s:s, s:o, s:o, s:o, s:{s:i, s:i}, s:b, s:O, s:o}", "version", THIMBLE_VERSION, "machine",
                  describe_machine(), "connections", describe_connections(bot->connections), "changed_settings",
                  changed_settings(rules), "counts", "grants", rules->grants->len, "people", rules->people->len,
                  "paused", rules->paused, "checks", checks, "refusals_in_the_last_week", refusals);
    return secret_mask_json(report);
}
