#include "workspace/host/toolchain_supplier.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/work_queue.h"

#define SWEEP_KEY "sweep"

enum { KEEP_UNUSED_DAYS = 30, SWEEP_EVERY_S = 86400, INSTALL_TIMEOUT_S = 1200, MAX_INSTALLS = 8, KEY_DIGITS = 20 };

/* A wish that is being installed, or that has failed. One that has been met is in the store alone. */
typedef struct {
    json_t *wanted, *config; /* NULL once it has failed */
    GError *problem;
} Job;

struct ToolchainSupplier {
    Fetcher fetcher;
    const char *const *disk_folders;
    WorkQueue *queue;

    pthread_mutex_t lock;
    pthread_cond_t ended;
    GHashTable *jobs; /* by key */
};

static void job_free(void *data)
{
    Job *job = data;
    json_decref(job->wanted);
    json_decref(job->config);
    g_clear_error(&job->problem);
    g_free(job);
}

static char *key_of(const WantedToolchain *wanted)
{
    g_autofree char *terms = json_format(wanted->terms);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, terms, -1);
    return g_strdup_printf("%s-%.*s", wanted->tool, KEY_DIGITS, digest);
}

static gboolean has_failed(void *key G_GNUC_UNUSED, void *job, void *data G_GNUC_UNUSED)
{
    return ((Job *)job)->problem != NULL;
}

static double sweep(ToolchainSupplier *supplier)
{
    bool any_left = toolchain_store_sweep(supplier->fetcher.store, supplier->disk_folders, KEEP_UNUSED_DAYS);
    HOLD(&supplier->lock);
    g_hash_table_foreach_remove(supplier->jobs, has_failed, NULL);
    return any_left ? SWEEP_EVERY_S : WORK_DONE;
}

static bool install(ToolchainSupplier *supplier, const Job *job, const WorkItem *item, GError **error)
{
    WantedToolchain wanted;
    WorkspaceConfig config;
    if (!wanted_toolchain_parse(job->wanted, &wanted, error) || !workspace_config_parse(job->config, &config, error))
        return false;
    g_autofree char *name = toolchain_fetch(&supplier->fetcher, &wanted, item->key, &config,
                                            wait_seconds(INSTALL_TIMEOUT_S, item->cancel), error);
    return name && toolchain_store_choose(supplier->fetcher.store, item->key, name, error);
}

/* Only this run changes or removes a job that has not failed. */
static double work(void *data, const WorkItem *item)
{
    ToolchainSupplier *supplier = data;
    if (g_str_equal(item->key, SWEEP_KEY))
        return sweep(supplier);
    pthread_mutex_lock(&supplier->lock);
    Job *job = g_hash_table_lookup(supplier->jobs, item->key);
    pthread_mutex_unlock(&supplier->lock);
    GError *problem = NULL;
    if (!install(supplier, job, item, &problem))
        log_warn("fetching %s: %s", item->key, problem->message);
    work_queue_add_after(supplier->queue, SWEEP_KEY, SWEEP_EVERY_S);

    HOLD(&supplier->lock);
    if (problem)
        g_hash_table_replace(supplier->jobs, g_strdup(item->key), g_memdup2(&(Job){.problem = problem}, sizeof(Job)));
    else
        g_hash_table_remove(supplier->jobs, item->key);
    pthread_cond_broadcast(&supplier->ended);
    return WORK_DONE;
}

static json_t *answer_with(const ToolchainSupplier *supplier, const WantedToolchain *wanted, const char *name)
{
    if (!g_str_equal(wanted->tool, TOOL_SYSTEM_PACKAGES))
        return toolchain_answer_format(&(ToolchainAnswer){.name = name, .version = strrchr(name, '-') + 1});
    g_autofree char *unknown = toolchain_unknown_packages(&supplier->fetcher, name);
    g_autoptr(GError) problem = NULL;
    if (unknown)
        fail(&problem, ERROR_TOOL_MISSING, "the host's package sources have no %s", unknown);
    json_auto_t *described = problem ? error_to_json(problem) : NULL;
    g_autofree char *content = g_build_filename(toolchain_supplier_folder(supplier), name, "usr", NULL);
    bool empty = !g_file_test(content, G_FILE_TEST_IS_DIR);
    return toolchain_answer_format(&(ToolchainAnswer){.name = name, .empty = empty, .problem = described});
}

/* NULL if it is neither there nor known to fail. The lock is held. */
static json_t *find_answer(ToolchainSupplier *supplier, const WantedToolchain *wanted, const char *disk)
{
    g_autofree char *key = key_of(wanted);
    g_autofree char *name = toolchain_store_use(supplier->fetcher.store, key, disk);
    if (name)
        return answer_with(supplier, wanted, name);
    const Job *job = g_hash_table_lookup(supplier->jobs, key);
    if (!job || !job->problem || wanted->retry)
        return NULL;
    json_auto_t *described = error_to_json(job->problem);
    return toolchain_answer_format(&(ToolchainAnswer){.problem = described});
}

static void ensure_job(ToolchainSupplier *supplier, const WantedToolchain *wanted, const json_t *config)
{
    g_autofree char *key = key_of(wanted);
    const Job *present = g_hash_table_lookup(supplier->jobs, key);
    if (present && !present->problem)
        return;
    json_auto_t *borrowing = wanted_toolchain_format(wanted);
    Job job = {json_deep_copy(borrowing), json_deep_copy(config), NULL};
    g_hash_table_replace(supplier->jobs, g_strdup(key), g_memdup2(&job, sizeof job));
    work_queue_add(supplier->queue, key);
}

/* One look at every wish. With `config`, those that have no answer are installed. */
static json_t *find_answers(ToolchainSupplier *supplier, GArray *wishes, const json_t *config, const char *disk,
                            bool *complete)
{
    json_t *answers = json_array();
    *complete = true;
    for (guint i = 0; i < wishes->len; i++) {
        WantedToolchain *wanted = &g_array_index(wishes, WantedToolchain, i);
        json_t *answer = find_answer(supplier, wanted, disk);
        if (!answer && config)
            ensure_job(supplier, wanted, config);
        wanted->retry = false;
        *complete &= answer != NULL;
        json_array_append_new(answers, answer ?: toolchain_answer_format(&(ToolchainAnswer){0}));
    }
    return answers;
}

json_t *toolchain_supplier_use(ToolchainSupplier *supplier, const RpcRequest *request, const char *disk, GError **error)
{
    ToolchainRequest asked;
    if (!toolchain_request_parse(request->args, &asked, error))
        return NULL;
    g_autoptr(GArray) wishes = g_array_new(false, true, sizeof(WantedToolchain));
    g_array_set_size(wishes, (guint)json_array_size(asked.wanted));
    for (guint i = 0; i < wishes->len; i++)
        if (!wanted_toolchain_parse(json_array_get(asked.wanted, i), &g_array_index(wishes, WantedToolchain, i), error))
            return NULL;
    HOLD(&supplier->lock);
    for (;;) {
        bool complete;
        json_auto_t *answers = find_answers(supplier, wishes, asked.install, disk, &complete);
        if (complete || !asked.install)
            return json_pack("{s:O}", "answers", answers);
        if (!wait_condition(&supplier->ended, &supplier->lock, request->wait, error))
            return NULL;
    }
}

const char *toolchain_supplier_folder(const ToolchainSupplier *supplier)
{
    return toolchain_store_ready(supplier->fetcher.store);
}

ToolchainSupplier *toolchain_supplier_new(const char *folder, Fetcher fetcher, const char *const *disk_folders)
{
    fetcher.store = toolchain_store_new(folder);
    fetcher.names = keyed_lock_new();
    ToolchainSupplier *supplier = g_new(ToolchainSupplier, 1);
    *supplier = (ToolchainSupplier){
        .fetcher = fetcher,
        .disk_folders = disk_folders,
        .queue = work_queue_new(&(WorkQueueOptions){.work = work, .data = supplier, .max_threads = MAX_INSTALLS}),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .ended = PTHREAD_COND_INITIALIZER,
        .jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, job_free),
    };
    return supplier;
}

bool toolchain_supplier_start(ToolchainSupplier *supplier, GError **error)
{
    work_queue_add(supplier->queue, SWEEP_KEY);
    return work_queue_start(supplier->queue, error);
}

void toolchain_supplier_free(ToolchainSupplier *supplier)
{
    work_queue_free(supplier->queue);
    g_hash_table_unref(supplier->jobs);
    keyed_lock_free(supplier->fetcher.names);
    toolchain_store_free(supplier->fetcher.store);
    g_free(supplier);
}
