#include "workspace/host/toolchain_fetch.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "workspace/host/disk.h"
#include "workspace/host/folder.h"
#include "workspace/protocol/layout.h"
#include "workspace/protocol/toolchain_kinds.h"

#define MICROMAMBA "/opt/thimble/micromamba"
#define INSTALL_AGAIN \
    "The operator can set that up with `thimble sandbox install`, or add a toolchain of their own with `thimble " \
    "sandbox install --bind DIR`."

enum { MEMORY_MB = 4096, MAX_PROCESSES = 1024, DISK_MB = 8192, MAX_OUTPUT = 1 << 20, MAX_REASON = 400 };
enum { MAX_VERSIONS_TRIED = 3, MAX_LISTED = 4096, UNSOLVABLE_STATUS = 3 };

extern const EmbeddedFile host_scripts[];

/* What apt needs to know of the root that workspaces see. Its other settings may run programs or hold passwords. */
static const char *const apt_files[] = {
    "/etc/apt/sources.list", "/etc/apt/sources.list.d", "/etc/apt/mirrors",
    "/etc/apt/trusted.gpg",  "/etc/apt/trusted.gpg.d",  "/etc/apt/keyrings",
    "/etc/apt/preferences",  "/etc/apt/preferences.d",  "/var/lib/dpkg/status",
};

typedef struct {
    const Fetcher *fetcher;
    const WorkspaceConfig *config;
    Wait wait;
    json_t *record;
    Installation installation;
    WorkFolder *work;
    char *disk;
    char *staged; /* on the disk: what the sandbox sees in place of the store, so that paths come out right */
    InstanceLock *lock;
    Instance *instance;
} Fetch;

static void fetch_clear(Fetch *fetch)
{
    if (fetch->instance)
        instance_table_stop(fetch->lock);
    g_clear_pointer(&fetch->instance, instance_unref);
    g_clear_pointer(&fetch->lock, instance_unlock);
    g_clear_pointer(&fetch->work, work_folder_free);
    g_free(fetch->staged);
    g_free(fetch->disk);
    json_decref(fetch->record);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fetch, fetch_clear)

static bool fail_disk_full(GError **error)
{
    return fail(error, ERROR_DISK_FULL,
                "the host's disk has too little free space for it (min_free_disk_mb)" NEXT_STEP
                "Ask the operator to free disk space, then run `!setup`.");
}

static bool make_disk(Fetch *fetch, GError **error)
{
    ToolchainStore *store = fetch->fetcher->store;
    if (disk_space(toolchain_store_ready(store)).usable_bytes <= fetch->config->limits.min_free_disk_mb * MIB)
        return fail_disk_full(error);
    if (!(fetch->work = toolchain_store_begin(store, error)))
        return false;
    fetch->disk = g_build_filename(fetch->work->path, "disk", NULL);
    fetch->staged = g_build_filename(fetch->disk, "workspace", NULL);
    return disk_create(fetch->disk, "", error);
}

/* A workspace's limits are for its commands: a small one must not keep a toolchain from everybody. */
static bool start_sandbox(Fetch *fetch, GArray *mounts, json_t *hosts, GError **error)
{
    const Fetcher *fetcher = fetch->fetcher;
    if (!make_disk(fetch, error))
        return false;
    g_autofree char *name = g_strconcat("toolchain.", strrchr(fetch->work->path, '/') + 1, NULL);
    sandbox_mounts_add(mounts, fetch->staged, WORKSPACE_TOOLCHAINS, true);
    const Limits *asked = &fetch->config->limits;
    InstanceSpec spec = {
        .name = name,
        .sandbox = {.disk = fetch->disk, .hosts = hosts, .mounts = mounts},
        .limits = {MAX(MEMORY_MB, asked->memory_mb), MAX_PROCESSES, asked->cpu_percent, DISK_MB,
                   asked->min_free_disk_mb},
    };
    if (!(fetch->lock = instance_table_lock(fetcher->instances, name, fetch->wait, error)) ||
        !(fetch->instance = fetcher->start(fetcher->data, spec, fetch->wait, error)))
        return false;
    instance_table_add(fetch->lock, fetch->instance);
    return true;
}

static bool fail_limit(const json_t *limit, GError **error)
{
    return strstr(json_get_text(limit, "reason", ""), "min_free_disk_mb") ? fail_disk_full(error)
                                                                          : fail_from_json(error, limit);
}

/* The scripts end their output with the cause. */
static bool fail_status(int64_t status, const char *output, GError **error)
{
    if (strstr(output, "No space left on device"))
        return fail_disk_full(error);
    size_t length = strlen(output);
    g_autofree char *tail = g_utf8_make_valid(output + length - MIN(length, MAX_REASON), -1);
    g_autofree char *reason = text_one_line(tail, MAX_REASON);
    return fail(error, status == UNSOLVABLE_STATUS ? ERROR_TOOL_MISSING : ERROR_UNAVAILABLE,
                "its installation failed: %s" NEXT_STEP "`!setup` tries again.", reason);
}

/* Returns the output of a script that succeeds. */
static char *run_take(Fetch *fetch, const char *script, json_t *script_args, GError **error)
{
    typedef struct {
        int64_t status;
        const char *output;
        json_t *limit, *refusal;
    } Report;
    static const Field fields[] = {FIELD(Report, status, NUMBER, OPTIONAL),
                                   FIELD(Report, output, TEXT, REQUIRED),
                                   FIELD(Report, limit, OBJECT, OPTIONAL),
                                   FIELD(Report, refusal, OBJECT, OPTIONAL),
                                   {0}};
    json_auto_t *args = json_pack("{s:s, s:o, s:i}", "script", embedded_find(host_scripts, script)->data, "args",
                                  script_args, "output_limit", MAX_OUTPUT);
    g_autoptr(GBytes) no_input = g_bytes_new(NULL, 0);
    RpcRequest run = {.op = "guest.run", .args = args, .bytes = no_input, .wait = fetch->wait};
    json_auto_t *reply = instance_call_guest(fetch->instance, &run, error);
    g_bytes_unref(run.reply_bytes);
    Report report = {.status = -1};
    if (!reply || !message_parse(reply, fields, &report, error))
        return NULL;
    if (report.limit || report.refusal)
        return or_null(fail_limit(report.limit ?: report.refusal, error));
    return report.status == 0 ? g_strdup(report.output) : or_null(fail_status(report.status, report.output, error));
}

/* The sandbox ends first, so that nothing can change what has been looked at. */
static bool publish(Fetch *fetch, const char *name, GError **error)
{
    instance_table_stop(fetch->lock);
    g_autofree char *path = g_build_filename(fetch->staged, name, NULL);
    g_autoptr(DIR) folder = folder_open(AT_FDCWD, path);
    if (!folder)
        return fail(error, ERROR_FAILED, "its installation left no folder");
    log_info("installed the toolchain %s", name);
    return toolchain_store_publish(fetch->fetcher->store, path, name, error);
}

static bool is_ready(const Fetcher *fetcher, const char *name)
{
    g_autofree char *path = g_build_filename(toolchain_store_ready(fetcher->store), name, NULL);
    return g_file_test(path, G_FILE_TEST_IS_DIR);
}

static const char *channel_of(const Fetch *fetch)
{
    const json_t *registries = fetch->installation.registries;
    for (size_t i = 0; i < json_array_size(registries); i++)
        if (g_str_equal(json_get_text(json_array_get(registries, i), "lane", ""), TOOLCHAIN_LANE))
            return json_get_text(json_array_get(registries, i), "url", NULL);
    return NULL;
}

static GStrv list_channel(Fetch *fetch, const ToolchainKind *kind, GError **error)
{
    g_autofree char *program = g_build_filename(fetch->fetcher->install_folder, INSTALL_MICROMAMBA, NULL);
    if (access(program, X_OK) < 0)
        return or_null(
            fail(error, ERROR_TOOL_MISSING, "the host has no micromamba to fetch it with" NEXT_STEP INSTALL_AGAIN));
    if (!channel_of(fetch))
        return or_null(
            fail(error, ERROR_TOOL_MISSING, "the host has no address for conda-forge" NEXT_STEP INSTALL_AGAIN));
    g_autoptr(GArray) mounts = sandbox_mounts_new();
    sandbox_mounts_add(mounts, program, MICROMAMBA, false);
    if (!start_sandbox(fetch, mounts, fetch->config->hosts, error))
        return NULL;
    g_autofree char *listed =
        run_take(fetch, "conda_versions.sh", json_pack("[s, s]", channel_of(fetch), kind->packages[0]), error);
    return listed ? g_strsplit(listed, "\n", -1) : NULL;
}

/* The version is one that the channel listed, so no text of a repository's reaches the sandbox. */
static char *install_version(Fetch *fetch, const ToolchainKind *kind, const char *version, GError **error)
{
    g_autofree char *name = g_strjoin("-", kind->tool, version, NULL);
    g_autoptr(HeldKey) held = keyed_lock_acquire(fetch->fetcher->names, name, fetch->wait, error);
    if (!held || is_ready(fetch->fetcher, name))
        return held ? g_steal_pointer(&name) : NULL;
    g_autofree char *packages = g_strjoinv(" ", (char **)kind->packages);
    json_t *args = json_pack("[s, s, s, s, s]", channel_of(fetch), name, packages, version,
                             kind->no_dependencies ? "--no-deps" : kind->constraint ?: "");
    g_autofree char *output = run_take(fetch, "conda_install.sh", args, error);
    return output && publish(fetch, name, error) ? g_steal_pointer(&name) : NULL;
}

static GPtrArray *rank_for_first_range(const ToolchainKind *kind, GStrv versions, const json_t *ranges)
{
    for (size_t i = 0; i < json_array_size(ranges); i++) {
        g_autoptr(GPtrArray) ranked =
            toolchain_rank(kind, (const char *const *)versions, json_string_value(json_array_get(ranges, i)));
        if (ranked->len > 0)
            return g_steal_pointer(&ranked);
    }
    return NULL;
}

static char *fetch_from_conda(Fetch *fetch, const ToolchainKind *kind, const json_t *ranges, GError **error)
{
    g_autoptr(GError) cause = NULL;
    /* While the channel cannot be asked, what is installed will do. */
    g_auto(GStrv) versions =
        list_channel(fetch, kind, &cause) ?: toolchain_store_versions(fetch->fetcher->store, kind->tool);
    g_autoptr(GPtrArray) ranked = rank_for_first_range(kind, versions, ranges);
    if (cause)
        return ranked ? g_strjoin("-", kind->tool, ranked->pdata[0], NULL) : or_null(fail_take(error, &cause));
    if (!ranked) {
        g_autoptr(GPtrArray) all = toolchain_rank(&(ToolchainKind){0}, (const char *const *)versions, "*");
        return or_null(fail(error, ERROR_TOOL_MISSING,
                            "conda-forge has no such version (its newest is %s)" NEXT_STEP
                            "Correct the version. Or the operator can put it in a folder, and add that with "
                            "`thimble sandbox install --bind DIR`.",
                            all->len ? (char *)all->pdata[0] : "none"));
    }
    /* A release may be built for another system only, or need a newer C library than the machine's. */
    for (guint i = 0;; i++) {
        char *name = install_version(fetch, kind, ranked->pdata[i], &cause);
        if (name || !error_is(cause, ERROR_TOOL_MISSING) || i + 1 == MIN(ranked->len, MAX_VERSIONS_TRIED))
            return name ?: or_null(fail_take(error, &cause));
        g_clear_error(&cause);
    }
}

/* The operator's own sources name them, so they may be a company's mirrors on private addresses. */
static bool allow_apt_sources(Fetch *fetch, GError **error)
{
    g_autofree char *listed = run_take(fetch, "apt_hosts.sh", json_array(), error);
    json_auto_t *hosts = listed ? json_parse(listed, strlen(listed), error) : NULL;
    if (!hosts)
        return false;
    json_auto_t *args = json_pack("{s:O}", "hosts", hosts);
    json_auto_t *allowed = instance_call_gateway(
        fetch->instance, &(RpcRequest){.op = "network.allow", .args = args, .wait = fetch->wait}, error);
    return allowed != NULL;
}

static char *fetch_from_apt(Fetch *fetch, const char *name, json_t *packages, GError **error)
{
    if (is_ready(fetch->fetcher, name))
        return g_strdup(name);
    g_autoptr(GArray) mounts = sandbox_mounts_new();
    for (size_t i = 0; i < G_N_ELEMENTS(apt_files); i++) {
        g_autofree char *source = g_strconcat(fetch->installation.image ?: "", apt_files[i], NULL);
        sandbox_mounts_add(mounts, source, apt_files[i], false);
    }
    json_auto_t *no_hosts = json_array();
    if (!start_sandbox(fetch, mounts, no_hosts, error) || !allow_apt_sources(fetch, error))
        return NULL;
    json_t *args = json_pack("[s]", name);
    json_array_extend(args, packages);
    g_autofree char *output = run_take(fetch, "apt_unpack.sh", args, error);
    return output && publish(fetch, name, error) ? g_strdup(name) : NULL;
}

char *toolchain_fetch(const Fetcher *fetcher, const WantedToolchain *wanted, const char *key,
                      const WorkspaceConfig *config, Wait wait, GError **error)
{
    g_auto(Fetch) fetch = {.fetcher = fetcher, .config = config, .wait = wait};
    if (!(fetch.record = installation_read(fetcher->install_folder, &fetch.installation, error)))
        return NULL;
    const ToolchainKind *kind = toolchain_kind_find(wanted->tool);
    return kind ? fetch_from_conda(&fetch, kind, wanted->terms, error)
                : fetch_from_apt(&fetch, key, wanted->terms, error);
}

/* A package's content is not ours, so the file is a link whose target is the list: reading it follows nothing. */
char *toolchain_unknown_packages(const Fetcher *fetcher, const char *name)
{
    g_autofree char *link = g_build_filename(toolchain_store_ready(fetcher->store), name, "unknown", NULL);
    g_autofree char *listed = g_file_read_link(link, NULL);
    return listed ? text_one_line(listed, MAX_LISTED) : NULL;
}
