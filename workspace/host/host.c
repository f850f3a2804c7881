#include "workspace/host/host.h"

#include <string.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "workspace/host/blank.h"
#include "workspace/host/disk.h"
#include "workspace/host/priority.h"
#include "workspace/host/roster.h"
#include "workspace/host/shelf.h"
#include "workspace/host/spawner.h"

enum { MAX_NAME = 200, MAX_REQUESTS = 16384, MAX_INSTALLATION_BYTES = 1 << 20, MAX_AMOUNT = 1 << 30 };

typedef struct {
    HostSetup setup;
    char *disks, *shelf;
    Blank *blank;
    Roster *roster;
    pthread_mutex_t lock; /* held until `service` is set: requests may arrive before that */
    Rpc *service;
} Host;

/* Names become folders, so they hold no dot and no slash. */
static const char *require_name(const json_t *args, const char *key, GError **error)
{
    const char *name = json_get_text(args, key, "");
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-");
    if (length > 0 && length <= MAX_NAME && !name[length])
        return name;
    return or_null(
        fail(error, ERROR_INVALID, "'%s' must be 1 to %d lower-case letters, digits and hyphens", key, MAX_NAME));
}

static int64_t get_amount(const json_t *object, const char *key)
{
    return CLAMP(json_get_int(object, key, 0), 0, MAX_AMOUNT);
}

static Quota get_quota(const json_t *args)
{
    const json_t *limits = json_object_get(args, "limits");
    return (Quota){
        .memory_mb = get_amount(limits, "memory_mb"),
        .max_processes = get_amount(limits, "max_processes"),
        .cpu_percent = get_amount(limits, "cpu_percent"),
        .disk_mb = get_amount(limits, "disk_mb"),
    };
}

/* JSON null if there is none. Read each time, since the operator may install while the host runs. */
static json_t *read_installation(const Host *host, GError **error)
{
    g_autofree char *path = g_build_filename(host->setup.install_folder, "install.json", NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) text = file_read(path, MAX_INSTALLATION_BYTES, &cause);
    if (error_is(cause, ERROR_NOT_FOUND))
        return json_null();
    json_auto_t *record = text ? json_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), &cause) : NULL;
    if (json_is_object(record))
        return json_steal(&record);
    return or_null(fail(error, ERROR_NOT_CONFIGURED,
                        "the sandbox's install.json is damaged: %s" NEXT_STEP
                        "The operator can write it again with `thimble sandbox install`.",
                        cause ? cause->message : "no object"));
}

static Instance *start_instance(Host *host, const InstanceSpec *spec, Wait wait, GError **error)
{
    json_auto_t *installation = spec->bare ? json_null() : read_installation(host, error);
    if (!installation)
        return NULL;
    InstanceSpec whole = *spec;
    whole.sandbox.installation = json_is_null(installation) ? NULL : installation;
    whole.top = host->setup.top;
    pthread_mutex_lock(&host->lock);
    whole.service = host->service;
    pthread_mutex_unlock(&host->lock);
    return instance_start(&whole, wait, error);
}

static json_t *on_status(void *data, RpcRequest *request G_GNUC_UNUSED, GError **error)
{
    Host *host = data;
    json_t *installation = read_installation(host, error);
    if (!installation)
        return NULL;
    return json_pack("{s:o, s:s, s:o, s:I, s:o}", "installation", installation, "limits", cgroup_kind(host->setup.top),
                     "watchdog_reason", json_text(host->setup.no_cgroup ? host->setup.no_cgroup->message : NULL),
                     "free_disk_mb", (json_int_t)(disk_free_bytes(host->disks) / MIB), "awake",
                     roster_names(host->roster));
}

static json_t *on_probe(void *data, RpcRequest *request, GError **error)
{
    g_autofree char *name = text_random_hex(6);
    json_auto_t *no_hosts = json_array();
    InstanceSpec spec = {.name = name, .sandbox = {.memory_disk_bytes = MIB, .hosts = no_hosts}};
    g_autoptr(GError) problem = NULL;
    g_autoptr(Instance) instance = start_instance(data, &spec, request->wait, &problem);
    if (instance) {
        instance_stop(instance);
        return json_pack("{s:b}", "supported", true);
    }
    if (!wait_check(request->wait, error))
        return NULL;
    return json_pack("{s:b, s:o}", "supported", false, "problem", error_to_json(problem));
}

static RosterClaim *claim_named(Host *host, const RpcRequest *request, GError **error)
{
    const char *name = require_name(request->args, "workspace", error);
    return name ? roster_claim(host->roster, name, request->wait, error) : NULL;
}

static Instance *find_named(Host *host, const RpcRequest *request, GError **error)
{
    const char *name = require_name(request->args, "workspace", error);
    Instance *instance = name ? roster_find(host->roster, name) : NULL;
    if (name && !instance)
        fail(error, ERROR_WORKSPACE_LOST, "the workspace is not awake");
    return instance;
}

static char *disk_path(const Host *host, const RpcRequest *request)
{
    return g_build_filename(host->disks, json_get_text(request->args, "workspace", NULL), NULL);
}

static bool configure(Instance *instance, const RpcRequest *request, GError **error)
{
    Quota quota = get_quota(request->args);
    return instance_configure(instance, json_get_int(request->args, "version", 0),
                              json_object_get(request->args, "hosts"),
                              json_object_get(request->args, "limits") ? &quota : NULL, request->wait, error);
}

static bool find_borrowed(const Host *host, const json_t *args, char **objects, GError **error)
{
    if (!json_get_text(args, "borrow", NULL))
        return true;
    const char *mirror = require_name(args, "borrow", error);
    if (!mirror)
        return false;
    *objects = g_strdup_printf("%s/%s.git/objects", host->setup.mirrors_folder, mirror);
    return g_file_test(*objects, G_FILE_TEST_IS_DIR) ||
           fail(error, ERROR_NOT_FOUND, "the mirror %s, which the workspace borrows from, is missing", mirror);
}

/* A base only saves time, so one that cannot be had leaves the workspace to start from nothing. */
static bool make_disk(const Host *host, const RpcRequest *request, const char *disk, GError **error)
{
    const char *base = require_name(request->args, "base", NULL);
    g_autoptr(GError) cause = NULL;
    if (base && shelf_take(host->shelf, base, disk, request->wait, &cause))
        return true;
    if (cause && wait_check(request->wait, NULL))
        log_warn("a workspace starts without its base: %s", cause->message);
    return wait_check(request->wait, error) && blank_take(host->blank, disk, error);
}

static Instance *start_named(Host *host, const RpcRequest *request, bool *created, GError **error)
{
    int64_t memory_disk_mb = get_amount(request->args, "memory_disk_mb");
    g_autofree char *disk = memory_disk_mb ? NULL : disk_path(host, request);
    g_autofree char *objects = NULL;
    *created = !disk || !g_file_test(disk, G_FILE_TEST_IS_DIR);
    if (!find_borrowed(host, request->args, &objects, error) ||
        (disk && *created && !make_disk(host, request, disk, error)))
        return NULL;
    InstanceSpec spec = {
        .name = json_get_text(request->args, "workspace", NULL),
        .sandbox = {.disk = disk,
                    .memory_disk_bytes = (size_t)(memory_disk_mb * MIB),
                    .borrowed_objects = objects,
                    .hosts = json_object_get(request->args, "hosts")},
        .bare = json_get_bool(request->args, "bare", false),
        .background = json_get_bool(request->args, "background", false),
        .quota = get_quota(request->args),
        .version = json_get_int(request->args, "version", 0),
    };
    Instance *instance = start_instance(host, &spec, request->wait, error);
    if (!instance && disk && *created)
        disk_delete(disk, NULL);
    blank_replace(host->blank);
    return instance;
}

static json_t *on_start(void *data, RpcRequest *request, GError **error)
{
    Host *host = data;
    g_autoptr(RosterClaim) claim = claim_named(host, request, error);
    if (!claim)
        return NULL;
    g_autoptr(Instance) instance = find_named(host, request, NULL);
    bool created = false;
    g_autofree char *disk = disk_path(host, request);
    disk_unlock(disk);
    json_auto_t *installation = read_installation(host, NULL);
    /* One whose gateway does not answer is of no more use than one whose guest has gone. */
    bool started = !instance || !instance_is_alive(instance) || instance_is_outdated(instance, installation) ||
                   !configure(instance, request, NULL);
    if (started) {
        if (!wait_check(request->wait, error))
            return NULL;
        roster_stop(claim);
        instance_unref(instance);
        if (!(instance = start_named(host, request, &created, error)))
            return NULL;
        roster_add(claim, instance);
    }
    return json_pack("{s:b, s:b, s:o}", "created", created, "started", started, "notices",
                     guard_take_notices(instance_guard(instance)));
}

static json_t *on_configure(void *data, RpcRequest *request, GError **error)
{
    g_autoptr(RosterClaim) claim = claim_named(data, request, error);
    g_autoptr(Instance) instance = claim ? find_named(data, request, error) : NULL;
    if (!instance)
        return NULL;
    if (configure(instance, request, error))
        return json_object();
    /* It must not go on reaching a host that is no longer allowed. */
    roster_stop(claim);
    return NULL;
}

static json_t *on_sleep(void *data, RpcRequest *request, GError **error)
{
    g_autoptr(RosterClaim) claim = claim_named(data, request, error);
    if (!claim)
        return NULL;
    roster_stop(claim);
    return json_object();
}

static json_t *on_destroy(void *data, RpcRequest *request, GError **error)
{
    g_autoptr(RosterClaim) claim = claim_named(data, request, error);
    if (!claim)
        return NULL;
    roster_stop(claim);
    g_autofree char *disk = disk_path(data, request);
    return disk_delete(disk, error) ? json_object() : NULL;
}

static json_t *on_seal(void *data, RpcRequest *request, GError **error)
{
    Host *host = data;
    const char *base = require_name(request->args, "base", error);
    g_autoptr(RosterClaim) claim = base ? claim_named(host, request, error) : NULL;
    if (!claim)
        return NULL;
    roster_stop(claim);
    priority_lower_thread();
    g_autofree char *disk = disk_path(host, request);
    int64_t bytes = 0;
    if (!shelf_seal(host->shelf, base, disk, &bytes, error))
        return NULL;
    return json_pack("{s:I}", "size_mb", (json_int_t)((bytes + MIB - 1) / MIB));
}

static json_t *on_stock(void *data, RpcRequest *request, GError **error)
{
    const char *base = require_name(request->args, "base", error);
    size_t spares = (size_t)get_amount(request->args, "spares");
    priority_lower_thread();
    return base && shelf_stock(((Host *)data)->shelf, base, spares, request->wait, error) ? json_object() : NULL;
}

static json_t *on_drop(void *data, RpcRequest *request, GError **error)
{
    const char *base = require_name(request->args, "base", error);
    priority_lower_thread();
    return base && shelf_drop(((Host *)data)->shelf, base, error) ? json_object() : NULL;
}

static json_t *on_list(void *data, RpcRequest *request G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return json_pack("{s:o}", "bases", shelf_list(((Host *)data)->shelf));
}

static const RpcRoute routes[] = {
    {"host.status", on_status},    {"host.probe", on_probe},
    {"workspace.start", on_start}, {"workspace.configure", on_configure},
    {"workspace.sleep", on_sleep}, {"workspace.destroy", on_destroy},
    {"base.seal", on_seal},        {"base.stock", on_stock},
    {"base.drop", on_drop},        {"base.list", on_list},
};

static const struct {
    const char *prefix;
    json_t *(*call)(Instance *instance, RpcRequest *request, GError **error);
} relays[] = {
    {"guest.", instance_call_guest},
    {"browser.", instance_call_guest},
    {"network.", instance_call_gateway},
};

static json_t *on_request(void *data, RpcRequest *request, GError **error)
{
    Host *host = data;
    if (host->setup.problem) {
        g_propagate_error(error, g_error_copy(host->setup.problem));
        return NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(relays); i++) {
        if (!g_str_has_prefix(request->op, relays[i].prefix))
            continue;
        g_autoptr(Instance) instance = find_named(host, request, error);
        json_object_del(request->args, "workspace");
        return instance ? relays[i].call(instance, request, error) : NULL;
    }
    return rpc_dispatch(routes, G_N_ELEMENTS(routes), host, request, error);
}

static void on_closed(void *data G_GNUC_UNUSED)
{
    spawner_stop();
}

bool host_serve(const HostSetup *setup, int socket_fd, GError **error)
{
    g_autofree char *disks = g_build_filename(setup->folder, "disks", NULL);
    g_autofree char *shelf = g_build_filename(setup->folder, "bases", NULL);
    g_autofree char *blank = g_build_filename(setup->folder, "blank", NULL);
    g_autofree char *home = g_build_filename(setup->install_folder, "home", NULL);
    g_autofree char *kit_folder = g_build_filename(setup->folder, "kit", NULL);
    g_autoptr(GError) problem = NULL;
    Host host = {.setup = *setup,
                 .disks = disks,
                 .shelf = shelf,
                 .blank = blank_new(blank, home),
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!setup->problem && !(sandbox_kit_prepare(setup->kit, kit_folder, &problem) && disks_prepare(disks, &problem) &&
                             disks_prepare(shelf, &problem) && (host.roster = roster_new(&problem))))
        host.setup.problem = problem;

    RpcOptions options = {.handler = on_request, .closed = on_closed, .data = &host, .max_requests = MAX_REQUESTS};
    pthread_mutex_lock(&host.lock);
    g_autoptr(Rpc) service = host.service = rpc_start_take(socket_fd, &options, error);
    pthread_mutex_unlock(&host.lock);
    if (service) {
        spawner_run(setup->kit);
        rpc_close(service);
    }
    roster_free(host.roster);
    blank_free(host.blank);
    return service != NULL;
}
