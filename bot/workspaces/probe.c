/* Whether code can run, and with what installation: the answer of the host that can do the most. */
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

static void explain_no_host(const Hosts *hosts, GError **problem)
{
    fail(problem, ERROR_SANDBOX_UNSUPPORTED,
         "local_workspaces is off, and %s" NEXT_STEP
         "The operator starts `thimble host` on another machine, as docs/hosts.md describes, or an "
         "admin runs `thimble config set local_workspaces true`.",
         hosts_are_many(hosts) ? "no other host has joined" : "THIMBLE_NATS_URL is not set, so no other host can join");
}

static json_t *summarise_installation(const json_t *installation)
{
    if (!json_is_object(installation))
        return NULL;
    return json_pack("{s:O?, s:O*, s:O?}", "lanes", json_object_get(installation, "lanes"), "registries",
                     json_object_get(installation, "registries"), "toolchains",
                     json_object_get(installation, "toolchains"));
}

SandboxProbe *workspaces_probe(Workspaces *workspaces, bool fresh, Wait wait, GError **error)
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
    SandboxProbe *probe = g_new(SandboxProbe, 1);
    *probe = (SandboxProbe){.installation = summarise_installation(best.status.installation),
                            .limits = g_strdup(best.status.limits ?: "watchdog"),
                            .watchdog_reason = g_strdup(best.status.watchdog_reason),
                            .awake = slots_count_awake(workspaces->slots),
                            .queued = slots_count_queued(workspaces->slots)};
    if (rank_of(&best) == RANK_NONE)
        explain_no_host(workspaces->hosts, &probe->problem);
    else if (!best.probe.supported)
        fail_from_json(&probe->problem, best.probe.problem);
    return probe;
}

void sandbox_probe_free(SandboxProbe *probe)
{
    g_clear_error(&probe->problem);
    json_decref(probe->installation);
    g_free(probe->limits);
    g_free(probe->watchdog_reason);
    g_free(probe);
}

json_t *workspace_installation(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    Host *host = slots_find(workspaces->slots, workspace->id).location.host;
    g_auto(HostInfo) info = host ? host_info(host) : (HostInfo){0};
    return summarise_installation(info.status.installation);
}
