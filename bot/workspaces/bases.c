#include "bot/workspaces/bases.h"

#include "base/json.h"
#include "bot/config/config.h"
#include "bot/config/grants.h"
#include "bot/config/settings.h"
#include "bot/policy/authorize.h"
#include "bot/workspaces/allowance.h"
#include "bot/workspaces/internal.h"

char *base_key(Workspaces *workspaces, const char *agent, const char *repo, const json_t *installation)
{
    g_autoptr(Rules) rules = rules_get(workspaces->config);
    g_autoptr(Grant) grant = grant_find(rules, agent, repo);
    if (!grant)
        return NULL;
    json_auto_t *seen =
        json_pack("{s:I, s:o, s:o, s:O?, s:O?, s:O?}", "forge_id", (json_int_t)grant->forge_id, "grants",
                  grants_describe(rules, agent), "hosts", allowance_hosts(rules, installation), "variables",
                  grant->variables, "setup", json_object_get(grant->recipe, "setup"), "installation", installation);
    g_autofree char *text = json_format(seen);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

char *base_find(Workspaces *workspaces, const char *host, const WorkspaceRef *workspace, const char *repo,
                const char *mirror, const json_t *installation)
{
    /* Receipts are there to see what happens on an empty disk. */
    if (!repo || workspace->owner == OWNER_RECEIPT || !setting_switch(workspaces->config, SETTING_spares))
        return NULL;
    /* An old base still serves people while the builder makes the next from nothing. */
    int64_t oldest_ms = workspace->owner == OWNER_BASE
                            ? now_ms() - setting_number(workspaces->config, SETTING_spare_max_age_s) * 1000
                            : 0;
    g_autofree char *key = base_key(workspaces, workspace->agent, repo, installation);
    json_auto_t *row =
        store_row(workspaces->store, NULL,
                  "SELECT name FROM bases WHERE host = ? AND agent = ? AND repo = ? AND key = ? AND mirror = ?"
                  " AND founded_ms > ?",
                  sql_text(host), sql_text(workspace->agent), sql_text(repo), sql_text(key), sql_text(mirror),
                  sql_int(oldest_ms));
    return g_strdup(json_get_text(row, "name", NULL));
}

json_t *bases_hosts(Workspaces *workspaces)
{
    g_autoptr(GPtrArray) hosts = hosts_list(workspaces->hosts);
    json_t *present = json_array();
    for (guint i = 0; i < hosts->len; i++) {
        Host *host = hosts->pdata[i];
        if (host_state(host) != HOST_AWAY)
            json_array_append_new(present, json_pack("{s:s, s:b, s:I}", "name", host_name(host), "is_open",
                                                     !host_is_closed(host), "changes", (json_int_t)host_changes(host)));
    }
    return present;
}

static json_t *ask_host(Workspaces *workspaces, const char *host, const char *op, json_t *taken_args, Wait wait,
                        GError **error)
{
    json_auto_t *args = taken_args;
    return host_call(hosts_named(workspaces->hosts, host), op, args, NULL, NULL, wait_within(wait, HOST_SLOW_S), error);
}

json_t *bases_survey(Workspaces *workspaces, const char *host, Wait wait, GError **error)
{
    Host *asked = hosts_named(workspaces->hosts, host);
    json_auto_t *listed =
        host_refresh_status(asked, wait, error) ? ask_host(workspaces, host, "base.list", NULL, wait, error) : NULL;
    if (!listed)
        return NULL;
    g_auto(HostInfo) info = host_info(asked);
    return json_pack("{s:s, s:O?, s:O?, s:I}", "host", host, "bases", json_object_get(listed, "bases"), "installation",
                     info.status.installation, "free_disk_mb", (json_int_t)info.status.free_disk_mb);
}

bool base_seal(Workspaces *workspaces, const WorkspaceRef *builder, const char *name, int64_t *size_mb, Wait wait,
               GError **error)
{
    json_auto_t *args = json_pack("{s:s}", "base", name);
    json_auto_t *sealed =
        workspace_call(workspaces, builder, "base.seal", args, NULL, NULL, wait_within(wait, HOST_SLOW_S), error);
    *size_mb = CLAMP(json_get_int(sealed, "size_mb", 0), 0, G_MAXINT32);
    return sealed != NULL;
}

bool base_stock(Workspaces *workspaces, const char *host, const char *name, int64_t spares, Wait wait, GError **error)
{
    json_t *args = stock_request_format(&(StockRequest){name, spares, allowance_limits(workspaces->config)});
    json_auto_t *done = ask_host(workspaces, host, "base.stock", args, wait, error);
    return done != NULL;
}

bool base_drop(Workspaces *workspaces, const char *host, const char *name, Wait wait, GError **error)
{
    json_auto_t *done = ask_host(workspaces, host, "base.drop", json_pack("{s:s}", "base", name), wait, error);
    return done != NULL;
}

bool workspaces_are_busy(Workspaces *workspaces, const char *host)
{
    return slots_any_held(workspaces->slots, hosts_named(workspaces->hosts, host));
}
