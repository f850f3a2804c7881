/* Whether code can run, and with what installation: the answer of the host that can do the most. */
#include "base/confine/confine.h"
#include "base/error.h"
#include "bot/workspaces/internal.h"

typedef enum { RANK_NONE, RANK_UNSUPPORTED, RANK_SUPPORTED, RANK_INSTALLED } Rank;

static Rank rank_of(const HostInfo *info)
{
    if (!info->probe_json)
        return RANK_NONE;
    return !info->probe.supported ? RANK_UNSUPPORTED : info->status.installation ? RANK_INSTALLED : RANK_SUPPORTED;
}

static void keep_better(HostInfo *best, Host *host)
{
    g_auto(HostInfo) info = host_info(host);
    if (rank_of(&info) <= rank_of(best))
        return;
    HostInfo worse = *best;
    *best = info;
    info = worse;
}

/* Every tool call comes through here, so other machines are not asked unless `fresh`. One that is away still counts:
 * an outage must not switch the sandbox off, nor put new threads in the standard tier for good. */
static void consider_others(Hosts *hosts, bool fresh, HostInfo *best, Wait wait)
{
    g_autoptr(GPtrArray) list = hosts_list(hosts);
    for (guint i = 1; i < list->len && (fresh || rank_of(best) < RANK_INSTALLED); i++) {
        if (fresh && host_state(list->pdata[i]) != HOST_AWAY)
            host_examine(list->pdata[i], true, wait, NULL);
        keep_better(best, list->pdata[i]);
    }
}

static json_t *explain_no_host(const Hosts *hosts)
{
    g_autoptr(GError) problem = NULL;
    fail(&problem, ERROR_SANDBOX_UNSUPPORTED,
         "local_workspaces is off, and %s" NEXT_STEP
         "The operator starts `thimble host` on another machine, as docs/hosts.md describes, or an "
         "admin runs `thimble config set local_workspaces true`.",
         hosts_are_many(hosts) ? "no other host has joined" : "THIMBLE_NATS_URL is not set, so no other host can join");
    return error_to_json(problem);
}

static json_t *summarise_installation(const json_t *installation)
{
    if (!json_is_object(installation))
        return json_null();
    return json_pack("{s:O?, s:O?}", "lanes", json_object_get(installation, "lanes"), "toolchains",
                     json_object_get(installation, "toolchains"));
}

json_t *workspaces_probe(Workspaces *workspaces, bool fresh, Wait wait, GError **error)
{
    Host *local = hosts_local(workspaces->hosts);
    g_auto(HostInfo) best = {0};
    if (host_state(local) != HOST_OFF) {
        if (!host_examine(local, fresh, wait, error))
            return NULL;
        keep_better(&best, local);
    }
    if (hosts_are_many(workspaces->hosts))
        consider_others(workspaces->hosts, fresh, &best, wait);
    json_t *problem =
        rank_of(&best) == RANK_NONE ? explain_no_host(workspaces->hosts) : json_incref(best.probe.problem);
    g_autoptr(GError) landlock = NULL;
    return json_pack("{s:o?, s:b, s:o?, s:o, s:s, s:s?, s:i, s:i}", "landlock_problem",
                     confine_check_landlock(&landlock) ? NULL : error_to_json(landlock), "supported",
                     best.probe.supported, "problem", problem, "installation",
                     summarise_installation(best.status.installation), "limits", best.status.limits ?: "watchdog",
                     "watchdog_reason", best.status.watchdog_reason, "awake", (int)slots_count_awake(workspaces->slots),
                     "queued", (int)slots_count_queued(workspaces->slots));
}

json_t *workspace_installation(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    Host *host = slots_find(workspaces->slots, workspace->id).location.host;
    g_auto(HostInfo) info = host ? host_info(host) : (HostInfo){0};
    return summarise_installation(info.status.installation);
}
