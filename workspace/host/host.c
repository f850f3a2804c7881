#include "workspace/host/host.h"

#include "base/embed.h"
#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "workspace/host/base_store.h"
#include "workspace/host/disk.h"
#include "workspace/host/empty_disk.h"
#include "workspace/host/instance_table.h"
#include "workspace/host/priority.h"
#include "workspace/host/spawner.h"
#include "workspace/host/toolchain_supplier.h"
#include "workspace/protocol/layout.h"

enum { MAX_REQUESTS = 16384 };

extern const EmbeddedFile host_scripts[];

typedef struct {
    HostSetup setup;
    char *disks, *bases;
    EmptyDisk *empty;
    InstanceTable *instances;
    ToolchainSupplier *toolchains;
    pthread_mutex_t lock; /* held until `service` is set: requests may arrive before that */
    Rpc *service;
} Host;

/* The record is read each time, since the operator may install while the host runs. A bare sandbox goes without. */
static Instance *start_instance(Host *host, InstanceSpec spec, bool bare, Wait wait, GError **error)
{
    json_auto_t *record =
        bare ? json_null() : installation_read(host->setup.install_folder, &spec.sandbox.installation, error);
    if (!record)
        return NULL;
    spec.record = json_is_null(record) ? NULL : record;
    /* Only a sandbox that installs a toolchain comes with mounts, and it has a store of its own among them. */
    g_autoptr(GArray) mounts = spec.sandbox.mounts || bare ? NULL : sandbox_mounts_new();
    if (mounts)
        sandbox_mounts_add(spec.sandbox.mounts = mounts, toolchain_supplier_folder(host->toolchains),
                           WORKSPACE_TOOLCHAINS, false);
    spec.top = host->setup.top;
    pthread_mutex_lock(&host->lock);
    spec.service = host->service;
    pthread_mutex_unlock(&host->lock);
    return instance_start(&spec, wait, error);
}

static json_t *on_status(void *data, RpcRequest *request G_GNUC_UNUSED, GError **error)
{
    Host *host = data;
    json_auto_t *record = installation_read(host->setup.install_folder, &(Installation){0}, error);
    if (!record)
        return NULL;
    json_auto_t *awake = instance_table_names(host->instances);
    return host_status_format(&(HostStatus){
        .installation = record,
        .limits = cgroup_kind(host->setup.top),
        .watchdog_reason = host->setup.no_cgroup ? host->setup.no_cgroup->message : NULL,
        .free_disk_mb = disk_space(host->disks).usable_bytes / MIB,
        .awake = awake,
    });
}

static json_t *on_probe(void *data, RpcRequest *request, GError **error)
{
    g_autofree char *name = text_random_hex(6);
    json_auto_t *no_hosts = json_array();
    InstanceSpec spec = {.name = name, .sandbox = {.memory_disk_bytes = MIB, .hosts = no_hosts}, .limits = LIMITS_NONE};
    g_autoptr(GError) problem = NULL;
    g_autoptr(Instance) instance = start_instance(data, spec, false, request->wait, &problem);
    if (instance) {
        instance_stop(instance);
        return host_probe_format(&(HostProbe){.supported = true});
    }
    if (!wait_check(request->wait, error))
        return NULL;
    json_auto_t *described = error_to_json(problem);
    return host_probe_format(&(HostProbe){.problem = described});
}

static InstanceLock *lock_named(Host *host, const RpcRequest *request, GError **error)
{
    const char *name = workspace_name_parse(request->args, error);
    return name ? instance_table_lock(host->instances, name, request->wait, error) : NULL;
}

static Instance *find_named(Host *host, const RpcRequest *request, GError **error)
{
    const char *name = workspace_name_parse(request->args, error);
    Instance *instance = name ? instance_table_find(host->instances, name) : NULL;
    if (name && !instance)
        fail(error, ERROR_WORKSPACE_LOST, "the workspace is not awake");
    return instance;
}

static char *disk_path(const Host *host, const RpcRequest *request)
{
    return g_build_filename(host->disks, workspace_name_parse(request->args, NULL), NULL);
}

static bool find_borrowed(const Host *host, const char *mirror, char **objects, GError **error)
{
    if (!mirror)
        return true;
    *objects = g_strdup_printf("%s/%s.git/objects", host->setup.mirrors_folder, mirror);
    return g_file_test(*objects, G_FILE_TEST_IS_DIR) ||
           fail(error, ERROR_NOT_FOUND, "the mirror %s, which the workspace borrows from, is missing", mirror);
}

/* A base only saves time, so one that cannot be had leaves the workspace to start from nothing. */
static bool make_disk(const Host *host, const StartRequest *start, const char *disk, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    int64_t min_free_bytes = start->config.limits.min_free_disk_mb * MIB;
    if (start->leave_spares)
        priority_lower_thread();
    if (start->base && (start->leave_spares ? base_store_copy : base_store_take)(host->bases, start->base, disk,
                                                                                 min_free_bytes, wait, &cause))
        return true;
    if (cause && wait_check(wait, NULL))
        log_warn("a workspace starts without its base: %s", cause->message);
    return wait_check(wait, error) && empty_disk_take(host->empty, disk, error);
}

static Instance *start_named(Host *host, const RpcRequest *request, const StartRequest *start, bool *created,
                             GError **error)
{
    g_autofree char *disk = start->memory_disk_mb ? NULL : disk_path(host, request);
    g_autofree char *cache =
        start->cache ? g_build_filename(host->setup.folder, "downloads", start->cache, NULL) : NULL;
    g_autofree char *objects = NULL;
    *created = !disk || !g_file_test(disk, G_FILE_TEST_IS_DIR);
    if (!find_borrowed(host, start->borrow, &objects, error) ||
        (disk && *created && !make_disk(host, start, disk, request->wait, error)))
        return NULL;
    InstanceSpec spec = {
        .name = workspace_name_parse(request->args, NULL),
        .sandbox = {.disk = disk,
                    .memory_disk_bytes = (size_t)(start->memory_disk_mb * MIB),
                    .borrowed_objects = objects,
                    .hosts = start->config.hosts,
                    .cache = cache,
                    .min_free_bytes = start->config.limits.min_free_disk_mb * MIB},
        .background = start->background,
        .limits = start->config.limits,
        .version = start->config.version,
    };
    Instance *instance = start_instance(host, spec, start->bare, request->wait, error);
    if (!instance && disk && *created)
        disk_delete(disk, NULL);
    empty_disk_replace(host->empty);
    return instance;
}

static json_t *on_start(void *data, RpcRequest *request, GError **error)
{
    Host *host = data;
    StartRequest start;
    g_autoptr(InstanceLock) lock =
        start_request_parse(request->args, &start, error) ? lock_named(host, request, error) : NULL;
    if (!lock)
        return NULL;
    g_autoptr(Instance) instance = find_named(host, request, NULL);
    g_autofree char *disk = disk_path(host, request);
    disk_unlock(disk);
    json_auto_t *record = installation_read(host->setup.install_folder, &(Installation){0}, NULL);
    /* One whose gateway does not answer is of no more use than one whose guest has gone. */
    StartResult result = {.started = !instance || !instance_is_alive(instance) ||
                                     instance_is_outdated(instance, record) ||
                                     !instance_configure(instance, &start.config, request->wait, NULL)};
    if (result.started) {
        if (!wait_check(request->wait, error))
            return NULL;
        instance_table_stop(lock);
        instance_unref(instance);
        if (!(instance = start_named(host, request, &start, &result.created, error)))
            return NULL;
        instance_table_add(lock, instance);
    }
    json_auto_t *notices = result.notices = limiter_take_notices(instance_limiter(instance));
    return start_result_format(&result);
}

static json_t *on_configure(void *data, RpcRequest *request, GError **error)
{
    g_autoptr(InstanceLock) lock = lock_named(data, request, error);
    g_autoptr(Instance) instance = lock ? find_named(data, request, error) : NULL;
    if (!instance)
        return NULL;
    WorkspaceConfig config;
    if (workspace_config_parse(request->args, &config, error) &&
        instance_configure(instance, &config, request->wait, error))
        return json_object();
    /* It must not go on reaching a host that is no longer allowed. */
    instance_table_stop(lock);
    return NULL;
}

static json_t *on_sleep(void *data, RpcRequest *request, GError **error)
{
    g_autoptr(InstanceLock) lock = lock_named(data, request, error);
    if (!lock)
        return NULL;
    instance_table_stop(lock);
    return json_object();
}

static json_t *on_destroy(void *data, RpcRequest *request, GError **error)
{
    g_autoptr(InstanceLock) lock = lock_named(data, request, error);
    if (!lock)
        return NULL;
    instance_table_stop(lock);
    g_autofree char *disk = disk_path(data, request);
    return disk_delete(disk, error) ? json_object() : NULL;
}

static json_t *on_seal(void *data, RpcRequest *request, GError **error)
{
    Host *host = data;
    const char *base = base_name_parse(request->args, error);
    g_autoptr(InstanceLock) lock = base ? lock_named(host, request, error) : NULL;
    if (!lock)
        return NULL;
    instance_table_stop(lock);
    priority_lower_thread();
    g_autofree char *disk = disk_path(host, request);
    int64_t bytes = 0;
    if (!base_store_seal(host->bases, base, disk, &bytes, error))
        return NULL;
    return json_pack("{s:I}", "size_mb", (json_int_t)((bytes + MIB - 1) / MIB));
}

typedef struct {
    Host *host;
    InstanceLock *lock;
    InstanceSpec spec;
    Wait wait;
} SpareSandbox;

/* In a sandbox with no network, since git runs what the checkout's configuration names. It only saves time, so a spare
 * is good without it. */
static void refresh_index(void *data, const char *disk)
{
    SpareSandbox *sandbox = data;
    sandbox->spec.sandbox.disk = disk;
    g_autoptr(GError) error = NULL;
    g_autoptr(Instance) instance = start_instance(sandbox->host, sandbox->spec, false, sandbox->wait, &error);
    if (instance) {
        instance_table_add(sandbox->lock, instance);
        json_auto_t *args = json_pack("{s:s}", "script", embedded_find(host_scripts, "refresh_index.sh")->data);
        g_autoptr(GBytes) no_input = g_bytes_new(NULL, 0);
        RpcRequest run = {.op = "guest.run", .args = args, .bytes = no_input, .wait = sandbox->wait};
        json_decref(instance_call_guest(instance, &run, &error));
        g_bytes_unref(run.reply_bytes);
        instance_table_stop(sandbox->lock);
    }
    if (error && wait_check(sandbox->wait, NULL))
        log_warn("a spare's git index was not refreshed: %s", error->message);
}

static json_t *on_stock(void *data, RpcRequest *request, GError **error)
{
    Host *host = data;
    StockRequest asked;
    if (!stock_request_parse(request->args, &asked, error))
        return NULL;
    g_autofree char *name = g_strconcat("spare.", asked.base, NULL);
    g_autoptr(InstanceLock) lock = instance_table_lock(host->instances, name, request->wait, error);
    if (!lock)
        return NULL;
    priority_lower_thread();
    SpareSandbox sandbox = {host, lock, {.name = name, .background = true, .limits = asked.limits}, request->wait};
    Stock stock = {asked.base, (size_t)asked.spares, asked.limits.min_free_disk_mb * MIB, refresh_index, &sandbox};
    return base_store_stock(host->bases, &stock, request->wait, error) ? json_object() : NULL;
}

static json_t *on_drop(void *data, RpcRequest *request, GError **error)
{
    const char *base = base_name_parse(request->args, error);
    priority_lower_thread();
    return base && base_store_drop(((Host *)data)->bases, base, error) ? json_object() : NULL;
}

static json_t *on_list(void *data, RpcRequest *request G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return json_pack("{s:o}", "bases", base_store_list(((Host *)data)->bases));
}

static Instance *start_for_toolchain(void *data, InstanceSpec spec, Wait wait, GError **error)
{
    return start_instance(data, spec, false, wait, error);
}

static json_t *on_use_toolchains(void *data, RpcRequest *request, GError **error)
{
    Host *host = data;
    g_autoptr(Instance) instance = find_named(host, request, error);
    g_autofree char *disk = instance ? disk_path(host, request) : NULL;
    return disk ? toolchain_supplier_use(host->toolchains, request, disk, error) : NULL;
}

static const RpcRoute routes[] = {
    {"host.status", on_status},
    {"host.probe", on_probe},
    {"workspace.start", on_start},
    {"workspace.configure", on_configure},
    {"workspace.sleep", on_sleep},
    {"workspace.destroy", on_destroy},
    {"base.seal", on_seal},
    {"base.stock", on_stock},
    {"base.drop", on_drop},
    {"base.list", on_list},
    {"toolchain.use", on_use_toolchains},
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
    g_autofree char *bases = g_build_filename(setup->folder, "bases", NULL);
    g_autofree char *empty = g_build_filename(setup->folder, "blank", NULL);
    g_autofree char *home = g_build_filename(setup->install_folder, "home", NULL);
    g_autofree char *kit_folder = g_build_filename(setup->folder, "kit", NULL);
    g_autoptr(GError) problem = NULL;
    Host host = {.setup = *setup,
                 .disks = disks,
                 .bases = bases,
                 .empty = empty_disk_new(empty, home),
                 .instances = instance_table_new(disks),
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    g_autofree char *toolchains = g_build_filename(setup->folder, HOST_TOOLCHAINS, NULL);
    const char *const disk_folders[] = {disks, bases, NULL};
    Fetcher fetcher = {.instances = host.instances,
                       .install_folder = setup->install_folder,
                       .start = start_for_toolchain,
                       .data = &host};
    host.toolchains = toolchain_supplier_new(toolchains, fetcher, disk_folders);
    if (!setup->problem && !(sandbox_kit_prepare(setup->kit, kit_folder, &problem) && disks_prepare(disks, &problem) &&
                             disks_prepare(bases, &problem) && toolchain_supplier_start(host.toolchains, &problem)))
        host.setup.problem = problem;

    RpcOptions options = {.handler = on_request, .closed = on_closed, .data = &host, .max_requests = MAX_REQUESTS};
    pthread_mutex_lock(&host.lock);
    g_autoptr(Rpc) service = host.service = rpc_start_take(socket_fd, &options, error);
    pthread_mutex_unlock(&host.lock);
    if (service) {
        spawner_run(setup->kit);
        rpc_close(service);
    }
    toolchain_supplier_free(host.toolchains);
    instance_table_free(host.instances);
    empty_disk_free(host.empty);
    return service != NULL;
}
