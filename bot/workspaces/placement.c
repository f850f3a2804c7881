/* Choosing a host. The service says which hosts may take a workspace and which it prefers; among other machines, the
 * work queue decides. */
#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "bot/config/settings.h"
#include "bot/workspaces/bases.h"
#include "bot/workspaces/internal.h"

enum { PLACE_TIMEOUT_S = 15 };
#define ASK_AGAIN_S 0.5

/* From worst to best. */
typedef enum { FIT_NOT, FIT_SHORT_OF_DISK, FIT_PLAIN, FIT_BASE, FIT_SPARE } Fit;

typedef struct {
    Host *host;
    Fit fit;
    int64_t awake;
    bool has_room;
} Candidate;

int64_t placement_count_awake(Workspaces *workspaces, const Host *host)
{
    return slots_count_on(workspaces->slots, host) + slots_count_on(workspaces->scratch_slots, host);
}

static int64_t capacity_of(Workspaces *workspaces, const Host *host, const json_t *presence)
{
    if (host_is_local(host))
        return setting_number(workspaces->config, SETTING_max_local_workspaces);
    return json_get_int(json_object_get(presence, host_name(host)), "capacity", INT64_MAX);
}

static bool has_spare(Host *host, const char *base, const json_t *presence, Wait wait)
{
    if (!host_is_local(host))
        return json_get_int(json_object_get(json_object_get(presence, host_name(host)), "spares"), base, 0) > 0;
    json_auto_t *listed = host_call(host, "base.list", NULL, NULL, NULL, wait_within(wait, HOST_QUICK_S), NULL);
    return json_get_int(json_object_get(listed, "bases"), base, 0) > 0;
}

static Fit judge(Workspaces *workspaces, Host *host, const Need *need, const json_t *presence, Wait wait)
{
    if (host_state(host) != HOST_READY)
        return FIT_NOT;
    if (host_is_local(host))
        host_examine(host, false, wait);
    json_auto_t *probe = host_last_probe(host);
    json_auto_t *status = host_last_status(host);
    const json_t *installation = json_object_get(status, "installation");
    if (!json_get_bool(probe, "supported", false) || (!need->is_scratch && !json_is_object(installation)))
        return FIT_NOT;
    if (!need->is_scratch &&
        json_get_int(status, "free_disk_mb", 0) < setting_number(workspaces->config, SETTING_min_free_disk_mb))
        return FIT_SHORT_OF_DISK;
    g_autofree char *base =
        base_find(workspaces, host_name(host), need->workspace, need->seed.repo, need->seed.mirror, installation);
    return !base ? FIT_PLAIN : has_spare(host, base, presence, wait) ? FIT_SPARE : FIT_BASE;
}

static GArray *list_candidates(Workspaces *workspaces, const Need *need, Wait wait)
{
    json_auto_t *presence = hosts_presence(workspaces->hosts);
    g_autoptr(GPtrArray) hosts = hosts_list(workspaces->hosts);
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    for (guint i = 0; i < hosts->len; i++) {
        Candidate each = {.host = hosts->pdata[i], .fit = judge(workspaces, hosts->pdata[i], need, presence, wait)};
        each.awake = host_is_local(each.host)
                         ? placement_count_awake(workspaces, each.host)
                         : json_get_int(json_object_get(presence, host_name(each.host)), "awake", 0);
        each.has_room = each.awake < capacity_of(workspaces, each.host, presence);
        if (each.fit != FIT_NOT)
            g_array_append_val(candidates, each);
    }
    return candidates;
}

/* Of those with room, the best fit, and then the one with the fewest awake. NULL if none has room. */
static const Candidate *find_best(const GArray *candidates)
{
    const Candidate *best = NULL;
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *each = &g_array_index(candidates, Candidate, i);
        if (each->has_room && (!best || each->fit > best->fit || (each->fit == best->fit && each->awake < best->awake)))
            best = each;
    }
    return best;
}

/* Presence is a few seconds old, so hosts that seem full are asked too. */
static Host *offer(Workspaces *workspaces, const Need *need, const GArray *candidates, Fit best, Wait wait,
                   GError **error)
{
    json_auto_t *eligible = json_array();
    json_auto_t *preferred = json_array();
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *each = &g_array_index(candidates, Candidate, i);
        if (host_is_local(each->host) || each->fit < MIN(best, FIT_PLAIN))
            continue;
        json_array_append_new(eligible, json_string(host_name(each->host)));
        if (best > FIT_PLAIN && each->fit >= best)
            json_array_append_new(preferred, json_string(host_name(each->host)));
    }
    if (json_array_size(eligible) == 0)
        return or_null(fail(error, ERROR_LIMIT_REACHED, "every host is full"));
    Hosts *hosts = workspaces->hosts;
    ClusterWish wish = {need->name, eligible, preferred};
    g_autofree char *name = cluster_place(hosts_cluster(hosts), &wish, wait_within(wait, PLACE_TIMEOUT_S), error);
    return name ? hosts_named(hosts, name) : NULL;
}

static bool fail_no_host(GError **error)
{
    return fail(error, ERROR_UNAVAILABLE,
                "no host can take a workspace: each is away, draining, off or not set up" NEXT_STEP
                "The operator can see why with `thimble hosts list`.");
}

Host *placement_try(Workspaces *workspaces, const Need *need, Wait wait, GError **error)
{
    Hosts *hosts = workspaces->hosts;
    if (*need->workspace->host || !hosts_are_many(hosts)) {
        Host *only = *need->workspace->host ? hosts_named(hosts, need->workspace->host) : hosts_local(hosts);
        if (host_state(only) == HOST_READY)
            return only;
        return or_null(fail_no_host(error));
    }
    g_autoptr(GArray) candidates = list_candidates(workspaces, need, wait);
    if (candidates->len == 0)
        return or_null(fail_no_host(error));
    const Candidate *best = find_best(candidates), *first = &g_array_index(candidates, Candidate, 0);
    if (best && host_is_local(best->host))
        return best->host;
    bool may_stay = host_is_local(first->host) && first->has_room;
    Host *taker =
        offer(workspaces, need, candidates, best ? best->fit : FIT_SHORT_OF_DISK, wait, may_stay ? NULL : error);
    return taker || !may_stay ? taker : first->host;
}

bool placement_occupy(Workspaces *workspaces, Slot *slot, Site site)
{
    json_auto_t *presence = hosts_presence(workspaces->hosts);
    int64_t capacity = hosts_are_many(workspaces->hosts) ? capacity_of(workspaces, site.host, presence) : INT64_MAX;
    HOLD(&workspaces->lock);
    if (placement_count_awake(workspaces, site.host) >= capacity)
        return false;
    slot_set_site(slot, site);
    return true;
}

/* Nobody should wait for a sandbox that is only waiting to end. */
static bool free_a_place(Workspaces *workspaces, const Host *host, Wait wait)
{
    return wait_check(wait, NULL) &&
           (scratch_end_idlest(workspaces, host, 0) || workspace_sleep_idlest(workspaces, host, 0, wait));
}

static bool pause_showing(Context *context, Slot *slot, const char *step, const char **shown, GError **error)
{
    if (*shown != step)
        context_progress(context, step, NULL);
    *shown = step;
    for (Wait pause = wait_seconds(ASK_AGAIN_S, NULL); wait_check(pause, NULL);)
        if (!slot_wait(slot, context->wait, error))
            return fail_prefix(error, "waiting for a host with room");
    return true;
}

static const char waiting_for_room[] = "Waiting for room on a host";

Host *placement_await(Workspaces *workspaces, Context *context, Slot *slot, const Need *need, GError **error)
{
    bool may_wait = hosts_are_many(workspaces->hosts) && !*need->workspace->host;
    Wait patience = wait_seconds(may_wait ? (double)setting_number(workspaces->config, SETTING_host_grace_s) : 0, NULL);
    for (const char *shown = NULL;;) {
        g_autoptr(GError) cause = NULL;
        Host *host = placement_try(workspaces, need, context->wait, &cause);
        /* Another machine keeps the room that it has promised. This one's may have gone meanwhile. */
        if (host && may_wait && host_is_local(host) && !placement_occupy(workspaces, slot, site_at(host, need->name)))
            continue;
        if (host && shown)
            context_progress(context, "Starting the workspace", NULL);
        if (host)
            return host;
        bool is_full = error_is(cause, ERROR_LIMIT_REACHED);
        if (!is_full && !wait_check(patience, NULL))
            return or_null(fail_take(error, &cause));
        /* One at a time, with a pause in which the host's word of the room can arrive. */
        if (is_full)
            free_a_place(workspaces, NULL, context->wait);
        if (!pause_showing(context, slot, is_full ? waiting_for_room : "Waiting for a host", &shown, error))
            return NULL;
    }
}

bool placement_await_room(Workspaces *workspaces, Context *context, Slot *slot, Site site, GError **error)
{
    for (const char *shown = NULL; !placement_occupy(workspaces, slot, site);)
        if (!free_a_place(workspaces, site.host, context->wait) &&
            !pause_showing(context, slot, waiting_for_room, &shown, error))
            return false;
    return true;
}
