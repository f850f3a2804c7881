/* thimble-git-job: reads one request, confines itself, runs the operation and exits. */
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/confine/confine.h"
#include "base/frame.h"
#include "base/network_env.h"
#include "base/worker.h"
#include "git/repo/job/find.h"
#include "git/repo/job/view.h"

typedef enum { NO_ACCESS, READS, WRITES } Access;

typedef struct {
    const char *name;
    Access mirror, quarantine, remote;
    json_t *(*run)(const Job *job, GError **error);
} Operation;

static const Operation operations[] = {
    {"probe", .remote = READS, .run = job_probe},
    {"fetch", .mirror = WRITES, .remote = READS, .run = job_fetch},
    {"fetch_ref", .mirror = WRITES, .remote = READS, .run = job_fetch_ref},
    {"loose", .mirror = READS, .run = job_loose},
    {"places", .mirror = READS, .run = job_places},
    {"tidy", .mirror = WRITES, .run = job_tidy},
    {"pack", .mirror = READS, .run = job_pack},
    {"list", .mirror = READS, .run = job_list},
    {"show_list", .mirror = READS, .run = job_show_list},
    {"respell", .mirror = READS, .run = job_respell},
    {"read", .mirror = READS, .run = job_read},
    {"find", .mirror = READS, .run = job_find},
    {"search", .mirror = READS, .run = job_search},
    {"recipe", .mirror = READS, .run = job_recipe},
    {"log", .mirror = READS, .run = job_log},
    {"blame", .mirror = READS, .run = job_blame},
    {"diff", .mirror = READS, .run = job_diff},
    {"changes", .mirror = READS, .run = job_changes},
    {"compose", .mirror = READS, .run = job_compose},
    {"conflicts", .mirror = READS, .run = job_conflicts},
    {"inspect", .mirror = READS, .quarantine = WRITES, .run = job_inspect},
    {"contains", .mirror = READS, .run = job_contains},
    {"workflows", .mirror = READS, .quarantine = READS, .run = job_workflows},
    {"send", .mirror = READS, .quarantine = WRITES, .remote = WRITES, .run = job_send},
    {"lfs_get", .mirror = WRITES, .remote = READS, .run = job_lfs_get},
    {"lfs_put", .remote = WRITES, .run = job_lfs_put},
};

/* The group's bits are for worker_for_repository. The folder above keeps everyone else out. */
static bool make_folder(const char *path, GError **error)
{
    return mkdir(path, 0770) == 0 || errno == EEXIST || fail_errno(error, errno, "making %s", path);
}

/* A small pack can expand into objects of any size. The sanitizers' shadow memory would count, too. */
static void limit_memory(void)
{
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    setrlimit(RLIMIT_DATA, &(struct rlimit){.rlim_cur = 4ULL << 30, .rlim_max = 4ULL << 30});
#endif
}

static bool confine(const Operation *operation, const Job *job, GError **error)
{
    bool local = job_remote_is_local(job);
    const struct {
        const char *path;
        Access access;
    } places[] = {
        {job->mirror, operation->mirror},
        {job->quarantine, operation->quarantine},
        {local ? job->url : NULL, operation->remote},
        {network_env_get(NETWORK_CA_FILE), READS},
        {"/dev/urandom", READS},
    };
    const char *readable[G_N_ELEMENTS(places) + 1] = {0};
    const char *writable[G_N_ELEMENTS(places) + 1] = {0};
    for (size_t i = 0, reads = 0, writes = 0; i < G_N_ELEMENTS(places); i++) {
        if (places[i].path && places[i].access == READS)
            readable[reads++] = places[i].path;
        if (places[i].path && places[i].access == WRITES)
            writable[writes++] = places[i].path;
    }
    /* libcurl resolves names on a thread, and libgit2 packs for a local remote on several. */
    unsigned allowed = !operation->remote ? 0 : local ? CONFINE_THREADS : CONFINE_THREADS | CONFINE_NETWORK;
    limit_memory();
    return confine_self(&(Confinement){CONFINE_WRITE_FILES | allowed, readable, writable}, error);
}

static bool start_libgit2(GError **error)
{
    if (!job_check(git_libgit2_init(), "starting libgit2", error))
        return false;
    for (int level = GIT_CONFIG_LEVEL_PROGRAMDATA; level <= GIT_CONFIG_LEVEL_GLOBAL; level++)
        git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, level, "");
    /* A local remote may be another user's. libgit2 runs nothing that a repository's configuration names. */
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
    /* By default a folder of over a hundred entries is inflated again each time that a path leads through it. */
    git_libgit2_opts(GIT_OPT_SET_CACHE_OBJECT_LIMIT, GIT_OBJECT_TREE, (size_t)1 << 20);
    return true;
}

static json_t *run(const Operation *operation, json_t *request, GError **error)
{
    Job job = {.args = json_object_get(request, "args")};
    json_t *network = NULL;
    if (!members_parse(request,
                       MEMBERS({"mirror", .optional = !operation->mirror, .text = &job.mirror},
                               {"quarantine", .optional = !operation->quarantine, .text = &job.quarantine},
                               {"url", .optional = !operation->remote, .text = &job.url},
                               {"token", .optional = true, .text = &job.token},
                               {"network", .optional = !operation->remote, .object = &network}),
                       error))
        return NULL;
    if (!operation->remote && (job.url || job.token))
        return or_null(fail(error, ERROR_INVALID, "%s must not be given the remote", operation->name));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (network, name, value)
        g_setenv(name, json_string_value(value), TRUE);
    if ((operation->mirror == WRITES && !make_folder(job.mirror, error)) ||
        (operation->quarantine && !make_folder(job.quarantine, error)))
        return NULL;
    /* Version 0.1.0 made mirrors without those bits. The job that inspects a push owns the mirror, and adds them. */
    if (operation->quarantine && !operation->remote)
        chmod(job.mirror, 0750);
    return confine(operation, &job, error) && start_libgit2(error) ? operation->run(&job, error) : NULL;
}

static const Operation *find_operation(const json_t *request, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
        if (g_str_equal(operations[i].name, json_get_text(request, "op", "")))
            return &operations[i];
    return or_null(fail(error, ERROR_INVALID, "no git job has that name"));
}

static bool give_up_root(const Operation *operation, const char *url, GError **error)
{
    Worker worker = operation->remote == WRITES && *url == '/' ? worker_for_repository(url) : worker_get();
    /* A job of another user in the worker's group may go on in this quarantine. */
    umask(worker.is_unnamed && operation->quarantine ? 002 : 022);
    return worker_become_as(worker, error);
}

static json_t *serve(GError **error)
{
    signal(SIGPIPE, SIG_IGN);
    prctl(PR_SET_DUMPABLE, 0);
    g_autoptr(GBytes) bytes = NULL;
    json_auto_t *request = frame_receive(REPO_JOB_SOCKET, 0, &bytes, wait_seconds(60, NULL), error);
    const Operation *operation = request ? find_operation(request, error) : NULL;
    if (!operation || !give_up_root(operation, json_get_text(request, "url", ""), error))
        return NULL;
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Ends the job if the service died before the death signal was set. */
    job_heartbeat();
    return run(operation, request, error);
}

static bool reply(json_t *result, const GError *failure, GError **error)
{
    json_auto_t *message =
        result ? json_pack("{s:O}", "result", result) : json_pack("{s:o}", "error", error_to_json(failure));
    return frame_send(REPO_JOB_SOCKET, message, NULL, wait_seconds(60, NULL), error);
}

int main(void)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GError) unsent = NULL;
    json_auto_t *result = serve(&failure);
    return reply(result, failure, &unsent) || reply(NULL, unsent, NULL) ? 0 : 1;
}
