/* Finding a workspace a place and a host. The service says which hosts may take it and which it prefers; among other
 * machines, cluster_place decides. */
#include "base/error.h"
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

static void show_position(const Context *context, unsigned position)
{
    static const char *const endings[] = {"th", "st", "nd", "rd"};
    bool plain = position % 10 >= G_N_ELEMENTS(endings) || position % 100 / 10 == 1;
    g_autofree char *step =
        g_strdup_printf("Waiting for a workspace: %u%s in line", position, endings[plain ? 0 : position % 10]);
    context_progress(context, step, NULL);
}

bool placement_await_place(Workspaces *workspaces, Slot *slot, const Context *context, Wait wait, GError **error)
{
    unsigned shown = 0;
    for (unsigned position;
         (position = slot_take_place(slot, setting_number(workspaces->config, SETTING_max_workspaces)));) {
        /* Nobody should wait for a workspace that is only waiting to fall asleep. */
        if (position == 1 && workspace_sleep_idlest(workspaces, workspaces->slots, NULL, wait))
            continue;
        if (context && position != shown)
            show_position(context, position);
        shown = position;
        if (slot_wait(slot, wait, error))
            continue;
        if (wait_remaining_ms(wait) == 0)
            fail_prefix(error, "waiting for a workspace, since all are in use (max_workspaces)");
        return false;
    }
    if (context && shown)
        context_progress(context, "Starting the workspace", NULL);
    return true;
}

int64_t placement_count_awake(Workspaces *workspaces, const Host *host)
{
    return slots_count_on(workspaces->slots, host) + slots_count_on(workspaces->scratch_slots, host);
}

static int64_t capacity_of(Workspaces *workspaces, const Host *host, const json_t *presence)
{
    HostReport report;
    if (host_is_local(host))
        return setting_number(workspaces->config, SETTING_max_local_workspaces);
    return host_presence(host, presence, &report, NULL) ? report.capacity : INT64_MAX;
}

static bool has_spare(Host *host, const char *base, const HostReport *report, Wait wait)
{
    json_auto_t *listed = host_is_local(host)
                              ? host_call(host, "base.list", NULL, NULL, NULL, wait_within(wait, HOST_QUICK_S), NULL)
                              : NULL;
    return json_integer_value(json_object_get(listed ? json_object_get(listed, "bases") : report->spares, base)) > 0;
}

static Fit fit_of(Workspaces *workspaces, Host *host, const PlacementRequest *request, const HostReport *report,
                  Wait wait)
{
    if (host_state(host) != HOST_READY || (host_is_local(host) && !host_examine(host, false, wait, NULL)))
        return FIT_NOT;
    g_auto(HostInfo) info = host_info(host);
    if (request->workspace->sandbox == SANDBOX_SCRATCH)
        return info.probe.supported ? FIT_PLAIN : FIT_NOT;
    if (!info.probe.supported || !info.status.installation)
        return FIT_NOT;
    if (info.status.free_disk_mb < setting_number(workspaces->config, SETTING_min_free_disk_mb))
        return FIT_SHORT_OF_DISK;
    g_autofree char *base = base_find(workspaces, host_name(host), request->workspace, request->seed.repo,
                                      request->seed.mirror, info.status.installation);
    return !base ? FIT_PLAIN : has_spare(host, base, report, wait) ? FIT_SPARE : FIT_BASE;
}

static GArray *list_candidates(Workspaces *workspaces, const PlacementRequest *request, Wait wait)
{
    json_auto_t *presence = hosts_presence(workspaces->hosts);
    g_autoptr(GPtrArray) hosts = hosts_list(workspaces->hosts);
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    for (guint i = 0; i < hosts->len; i++) {
        Host *host = hosts->pdata[i];
        HostReport report;
        host_presence(host, presence, &report, NULL);
        Candidate each = {.host = host, .fit = fit_of(workspaces, host, request, &report, wait)};
        each.awake = host_is_local(host) ? placement_count_awake(workspaces, host) : report.awake;
        each.has_room = each.awake < capacity_of(workspaces, host, presence);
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
static Host *offer(Workspaces *workspaces, const PlacementRequest *request, const GArray *candidates, Fit best,
                   Wait wait, GError **error)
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
    ClusterWish wish = {request->name, eligible, preferred};
    g_autofree char *name = cluster_place(hosts_cluster(hosts), &wish, wait_within(wait, PLACE_TIMEOUT_S), error);
    return name ? hosts_named(hosts, name) : NULL;
}

static bool fail_no_host(GError **error)
{
    return fail(error, ERROR_UNAVAILABLE,
                "no host can take a workspace: each is away, draining, off or not set up" NEXT_STEP
                "The operator can see why with `thimble hosts list`.");
}

Host *placement_try(Workspaces *workspaces, const PlacementRequest *request, Wait wait, GError **error)
{
    Hosts *hosts = workspaces->hosts;
    if (*request->workspace->host || !hosts_are_many(hosts)) {
        Host *only = *request->workspace->host ? hosts_named(hosts, request->workspace->host) : hosts_local(hosts);
        if (host_state(only) == HOST_READY)
            return only;
        return or_null(fail_no_host(error));
    }
    g_autoptr(GArray) candidates = list_candidates(workspaces, request, wait);
    if (candidates->len == 0)
        return or_null(fail_no_host(error));
    const Candidate *best = find_best(candidates), *first = &g_array_index(candidates, Candidate, 0);
    if (best && host_is_local(best->host))
        return best->host;
    bool may_stay = host_is_local(first->host) && first->has_room;
    Host *taker =
        offer(workspaces, request, candidates, best ? best->fit : FIT_SHORT_OF_DISK, wait, may_stay ? NULL : error);
    return taker || !may_stay ? taker : first->host;
}

bool placement_occupy(Workspaces *workspaces, Slot *slot, Location location)
{
    json_auto_t *presence = hosts_presence(workspaces->hosts);
    int64_t capacity = hosts_are_many(workspaces->hosts) ? capacity_of(workspaces, location.host, presence) : INT64_MAX;
    HOLD(&workspaces->placing);
    if (placement_count_awake(workspaces, location.host) >= capacity)
        return false;
    slot_set_location(slot, location);
    return true;
}

/* Nobody should wait for a sandbox that is only waiting to end. */
static bool free_a_place(Workspaces *workspaces, const Host *host, Wait wait)
{
    return workspace_sleep_idlest(workspaces, workspaces->scratch_slots, host, wait) ||
           workspace_sleep_idlest(workspaces, workspaces->slots, host, wait);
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

Host *placement_await_host(Workspaces *workspaces, Context *context, Slot *slot, const PlacementRequest *request,
                           GError **error)
{
    bool may_wait = hosts_are_many(workspaces->hosts) && !*request->workspace->host;
    Wait grace = wait_seconds(may_wait ? (double)setting_number(workspaces->config, SETTING_host_grace_s) : 0, NULL);
    for (const char *shown = NULL;;) {
        g_autoptr(GError) cause = NULL;
        Host *host = placement_try(workspaces, request, context->wait, &cause);
        /* Another machine keeps the room that it has promised. This one's may have gone meanwhile. */
        if (host && may_wait && host_is_local(host) &&
            !placement_occupy(workspaces, slot, location_at(host, request->name)))
            continue;
        if (host && shown)
            context_progress(context, "Starting the workspace", NULL);
        if (host)
            return host;
        bool is_full = error_is(cause, ERROR_LIMIT_REACHED);
        if (!is_full && !wait_check(grace, NULL))
            return or_null(fail_take(error, &cause));
        /* One at a time, with a pause in which the host can report the room. */
        if (is_full)
            free_a_place(workspaces, NULL, context->wait);
        if (!pause_showing(context, slot, is_full ? waiting_for_room : "Waiting for a host", &shown, error))
            return NULL;
    }
}

bool placement_await_room(Workspaces *workspaces, Context *context, Slot *slot, Location location, GError **error)
{
    for (const char *shown = NULL; !placement_occupy(workspaces, slot, location);)
        if (!free_a_place(workspaces, location.host, context->wait) &&
            !pause_showing(context, slot, waiting_for_room, &shown, error))
            return false;
    return true;
}
