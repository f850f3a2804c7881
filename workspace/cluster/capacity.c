#include "workspace/cluster/capacity.h"

#include <stdlib.h>
#include <sys/sysinfo.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "workspace/proc/kernel_file.h"
#include "workspace/protocol/host_messages.h"

enum { RESERVATION_S = 30 };

struct Capacity {
    int64_t most;
    pthread_mutex_t lock;
    json_t *reserved; /* workspace -> when the reservation expires, on the monotonic clock */
};

static int64_t memory_mb(const char *label)
{
    g_autofree char *text = kernel_file_read("/proc", "meminfo");
    return MAX(kernel_file_number(text, label), 0) / 1024;
}

int64_t capacity_default(void)
{
    return memory_mb("MemTotal:") / 1024 + 1;
}

Capacity *capacity_new(int64_t most)
{
    Capacity *capacity = g_new(Capacity, 1);
    *capacity =
        (Capacity){.most = most ?: capacity_default(), .lock = PTHREAD_MUTEX_INITIALIZER, .reserved = json_object()};
    return capacity;
}

void capacity_free(Capacity *capacity)
{
    json_decref(capacity->reserved);
    pthread_mutex_destroy(&capacity->lock);
    g_free(capacity);
}

static json_t *copy_reservations(Capacity *capacity)
{
    HOLD(&capacity->lock);
    const char *workspace = NULL;
    json_t *expires = NULL;
    void *next = NULL;
    json_object_foreach_safe (capacity->reserved, next, workspace, expires) {
        if (json_integer_value(expires) < g_get_monotonic_time())
            json_object_del(capacity->reserved, workspace);
    }
    return json_deep_copy(capacity->reserved);
}

/* An object whose keys are the workspaces that hold a place. The reservations are read first, so that one whose
 * workspace starts meanwhile still counts. */
static json_t *read_occupants(Capacity *capacity, Rpc *host, int64_t *free_disk_mb, Wait wait, GError **error)
{
    json_auto_t *occupants = copy_reservations(capacity);
    json_auto_t *result = rpc_call(host, "host.status", NULL, NULL, NULL, wait, error);
    HostStatus status;
    if (!result || !host_status_parse(result, &status, error))
        return NULL;
    if (!status.awake)
        return or_null(fail(error, ERROR_INVALID, "the host's status: 'awake' is missing"));
    for (size_t i = 0; i < json_array_size(status.awake); i++)
        json_object_set_new(occupants, json_string_value(json_array_get(status.awake, i)), json_true());
    *free_disk_mb = status.free_disk_mb;
    return json_steal(&occupants);
}

bool capacity_reserve(Capacity *capacity, Rpc *host, const char *workspace, int64_t *awake, Wait wait)
{
    int64_t free_disk_mb;
    json_auto_t *occupants = read_occupants(capacity, host, &free_disk_mb, wait, NULL);
    json_object_del(occupants, workspace);
    *awake = (int64_t)json_object_size(occupants);
    if (!occupants || *awake >= capacity->most)
        return false;
    ++*awake;
    HOLD(&capacity->lock);
    json_object_set_new(capacity->reserved, workspace, json_integer(wait_seconds(RESERVATION_S, NULL).deadline_us));
    return true;
}

void capacity_release(Capacity *capacity, const char *workspace)
{
    HOLD(&capacity->lock);
    json_object_del(capacity->reserved, workspace);
}

static int64_t load_percent(void)
{
    double load = 0;
    getloadavg(&load, 1);
    return (int64_t)(load * 100 / get_nprocs());
}

HostReport capacity_describe_machine(void)
{
    return (HostReport){
        .version = THIMBLE_VERSION, .load_percent = load_percent(), .free_memory_mb = memory_mb("MemAvailable:")};
}

json_t *capacity_report(Capacity *capacity, Rpc *host, Wait wait, GError **error)
{
    HostReport report = capacity_describe_machine();
    report.capacity = capacity->most;
    json_auto_t *occupants = read_occupants(capacity, host, &report.free_disk_mb, wait, error);
    json_auto_t *listing = occupants ? rpc_call(host, "base.list", NULL, NULL, NULL, wait, error) : NULL;
    if (!listing)
        return NULL;
    report.awake = (int64_t)json_object_size(occupants);
    report.spares = json_ensure_object(listing, "bases");
    while (json_object_size(report.spares) > MAX_BASES_REPORTED)
        json_object_del(report.spares, json_object_iter_key(json_object_iter(report.spares)));
    return message_format(host_report_fields, &report);
}
