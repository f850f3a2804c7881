#include "workspace/cluster/room.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "base/fd.h"
#include "base/json.h"
#include "base/lock.h"

enum { PROMISE_S = 30, MAX_MEMINFO = 1 << 16 };

struct Room {
    int64_t capacity;
    pthread_mutex_t lock;
    json_t *promised; /* workspace -> when the promise lapses, on the monotonic clock */
};

static int64_t memory_mb(const char *label)
{
    g_autoptr(GBytes) text = file_read("/proc/meminfo", MAX_MEMINFO, NULL);
    const char *line = text ? strstr(g_bytes_get_data(text, NULL), label) : NULL;
    return line ? g_ascii_strtoll(line + strlen(label), NULL, 10) / 1024 : 0;
}

Room *room_new(int64_t capacity)
{
    Room *room = g_new(Room, 1);
    *room = (Room){.capacity = capacity ?: memory_mb("MemTotal:") / 1024 + 1,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .promised = json_object()};
    return room;
}

void room_free(Room *room)
{
    json_decref(room->promised);
    pthread_mutex_destroy(&room->lock);
    g_free(room);
}

static json_t *copy_promises(Room *room)
{
    HOLD(&room->lock);
    const char *workspace = NULL;
    json_t *lapses = NULL;
    void *next = NULL;
    json_object_foreach_safe (room->promised, next, workspace, lapses) {
        if (json_integer_value(lapses) < g_get_monotonic_time())
            json_object_del(room->promised, workspace);
    }
    return json_deep_copy(room->promised);
}

/* The host's status, with `occupants` added: an object whose keys are the workspaces that hold a place. The promises
 * are read first, so that one which is kept meanwhile still counts. */
static json_t *read_status(Room *room, Rpc *host, Wait wait, GError **error)
{
    json_auto_t *occupants = copy_promises(room);
    json_t *status = rpc_call(host, "host.status", NULL, NULL, NULL, wait, error);
    const json_t *awake = json_object_get(status, "awake");
    for (size_t i = 0; i < json_array_size(awake); i++)
        json_object_set_new(occupants, json_string_value(json_array_get(awake, i)), json_true());
    json_object_set(status, "occupants", occupants);
    return status;
}

bool room_promise(Room *room, Rpc *host, const char *workspace, int64_t *awake, Wait wait)
{
    json_auto_t *status = read_status(room, host, wait, NULL);
    json_t *occupants = json_object_get(status, "occupants");
    json_object_del(occupants, workspace);
    *awake = (int64_t)json_object_size(occupants);
    if (!status || *awake >= room->capacity)
        return false;
    ++*awake;
    HOLD(&room->lock);
    json_object_set_new(room->promised, workspace, json_integer(wait_seconds(PROMISE_S, NULL).deadline_us));
    return true;
}

void room_release(Room *room, const char *workspace)
{
    HOLD(&room->lock);
    json_object_del(room->promised, workspace);
}

json_t *room_machine_load(void)
{
    double load = 0;
    getloadavg(&load, 1);
    return json_pack("{s:I, s:I}", "load_percent", (json_int_t)(load * 100 / get_nprocs()), "free_memory_mb",
                     (json_int_t)memory_mb("MemAvailable:"));
}

json_t *room_report(Room *room, Rpc *host, Wait wait, GError **error)
{
    json_auto_t *status = read_status(room, host, wait, error);
    json_auto_t *listing = status ? rpc_call(host, "base.list", NULL, NULL, NULL, wait, error) : NULL;
    if (!listing)
        return NULL;
    json_t *spares = json_ensure_object(listing, "bases");
    while (json_object_size(spares) > MAX_BASES_REPORTED)
        json_object_del(spares, json_object_iter_key(json_object_iter(spares)));
    json_t *report = room_machine_load();
    json_object_update_new(report, json_pack("{s:s, s:I, s:I, s:O, s:I}", "version", THIMBLE_VERSION, "awake",
                                             (json_int_t)json_object_size(json_object_get(status, "occupants")),
                                             "capacity", (json_int_t)room->capacity, "spares", spares, "free_disk_mb",
                                             (json_int_t)json_get_int(status, "free_disk_mb", 0)));
    return report;
}
