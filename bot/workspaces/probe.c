/* Whether code can run, and with what installation: the word of the host that can do the most. */
#include "base/confine/confine.h"
#include "base/error.h"
#include "base/json.h"
#include "bot/workspaces/internal.h"

typedef struct {
    json_t *status, *probe; /* either may be NULL */
    int rank;
} Report;

enum { RANK_NONE, RANK_UNSUPPORTED, RANK_SUPPORTED, RANK_INSTALLED };

static void report_clear(Report *report)
{
    json_decref(report->status);
    json_decref(report->probe);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Report, report_clear)

static void keep_better(Report *best, json_t *status, json_t *probe)
{
    int rank = !json_get_bool(probe, "supported", false)                 ? RANK_UNSUPPORTED
               : json_is_object(json_object_get(status, "installation")) ? RANK_INSTALLED
                                                                         : RANK_SUPPORTED;
    if (rank <= best->rank)
        return;
    report_clear(best);
    *best = (Report){json_incref(status), json_incref(probe), rank};
}

static json_t *failed_probe(const GError *problem)
{
    return json_pack("{s:o}", "problem", error_to_json(problem));
}

static bool ask_local(Host *local, bool fresh, Report *best, Wait wait, GError **error)
{
    g_autoptr(GError) problem = NULL;
    json_auto_t *status = host_ask_status(local, wait, &problem);
    json_auto_t *probe =
        status ? host_ask_probe(local, json_object_get(status, "installation"), fresh, wait, &problem) : NULL;
    /* These say nothing about the machine. */
    if (problem && (!wait_check(wait, NULL) || error_is(problem, ERROR_WORKSPACE_LOST)))
        return fail_take(error, &problem);
    if (!status)
        status = host_last_status(local);
    if (!probe)
        probe = failed_probe(problem);
    keep_better(best, status, probe);
    return true;
}

/* Every tool call comes through here, so other machines are not asked unless `fresh`. One that is away still counts:
 * an outage must not switch the sandbox off, nor put new threads in the standard tier for good. */
static void recall_others(Hosts *hosts, bool fresh, Report *best, Wait wait)
{
    g_autoptr(GPtrArray) list = hosts_list(hosts);
    for (guint i = 1; i < list->len && (fresh || best->rank < RANK_INSTALLED); i++) {
        if (fresh && host_state(list->pdata[i]) != HOST_AWAY)
            host_examine(list->pdata[i], true, wait);
        json_auto_t *status = host_last_status(list->pdata[i]);
        json_auto_t *probe = host_last_probe(list->pdata[i]);
        if (json_is_object(probe))
            keep_better(best, status, probe);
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
    return failed_probe(problem);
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
    g_auto(Report) best = {0};
    if (host_state(local) != HOST_OFF && !ask_local(local, fresh, &best, wait, error))
        return NULL;
    if (hosts_are_many(workspaces->hosts))
        recall_others(workspaces->hosts, fresh, &best, wait);
    if (best.rank == RANK_NONE)
        best.probe = explain_no_host(workspaces->hosts);
    g_autoptr(GError) landlock = NULL;
    return json_pack("{s:o?, s:b, s:O?, s:o, s:s, s:s?, s:i, s:i}", "landlock_problem",
                     confine_check_landlock(&landlock) ? NULL : error_to_json(landlock), "supported",
                     best.rank >= RANK_SUPPORTED, "problem", json_object_get(best.probe, "problem"), "installation",
                     summarise_installation(json_object_get(best.status, "installation")), "limits",
                     json_get_text(best.status, "limits", "watchdog"), "watchdog_reason",
                     json_get_text(best.status, "watchdog_reason", NULL), "awake",
                     (int)slots_count_awake(workspaces->slots), "queued", (int)slots_count_queued(workspaces->slots));
}

json_t *workspace_installation(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    Host *host = slots_site(workspaces->slots, workspace->id).host;
    json_auto_t *status = host ? host_last_status(host) : NULL;
    return summarise_installation(json_object_get(status, "installation"));
}
