#include "workspace/host/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/wait.h"
#include "base/worker.h"
#include "workspace/host/cgroup_place.h"
#include "workspace/proc/kernel_file.h"
#include "workspace/proc/table.h"
#include "workspace/sandbox/sandbox.h"

enum { MEMORY, PIDS, CPU, CONTROLLERS };
enum { CPU_PERIOD_US = 100000, REMOVE_TIMEOUT_S = 10 };

static const char *const controller_names[CONTROLLERS] = {"memory", "pids", "cpu"};

#define VIEW "/sys/fs/cgroup"

/* Java looks for no limit of version 1 unless it finds these controllers too. */
static const struct {
    const char *name, *inside;
} companions[] = {{"cpuset", VIEW "/cpuset"}, {"cpuacct", VIEW "/cpuacct"}};

/* Version 2 hands controllers down only from a group that has no processes, so ours move into these two. */
#define SERVICE_LEAF "thimble-service"
#define HOST_LEAF "host"

struct Cgroup {
    bool unified;
    char *folders[CONTROLLERS];                       /* all the same in version 2; the processor's may be NULL */
    const char *companions[G_N_ELEMENTS(companions)]; /* the host's own groups there, interned; may be NULL */
};

void cgroup_free(Cgroup *group)
{
    for (int i = 0; group && i < CONTROLLERS; i++)
        g_free(group->folders[i]);
    g_free(group);
}

const char *cgroup_kind(const Cgroup *group)
{
    return !group ? "watchdog" : group->unified ? "cgroup v2" : "cgroup v1";
}

bool cgroup_limits_cpu(const Cgroup *group)
{
    return group && group->folders[CPU];
}

static bool has_own_folder(const Cgroup *group, int controller)
{
    for (int i = 0; i < controller; i++)
        if (g_strcmp0(group->folders[i], group->folders[controller]) == 0)
            return false;
    return group->folders[controller] != NULL;
}

static GStrv read_words(const char *folder, const char *name)
{
    g_autofree char *text = kernel_file_read(folder, name);
    return g_strsplit_set(g_strstrip(text), " \n", -1);
}

static bool make_folder(const char *path, GError **error)
{
    return mkdir(path, 0755) == 0 || errno == EEXIST || fail_errno(error, errno, "making %s", path);
}

static Cgroup *below(const Cgroup *parent, const char *name)
{
    Cgroup *group = g_new0(Cgroup, 1);
    group->unified = parent->unified;
    memcpy(group->companions, parent->companions, sizeof group->companions);
    for (int i = 0; i < CONTROLLERS; i++)
        if (parent->folders[i])
            group->folders[i] = g_build_filename(parent->folders[i], name, NULL);
    return group;
}

Cgroup *cgroup_make(const Cgroup *top, const char *name, GError **error)
{
    g_autoptr(Cgroup) group = below(top, name);
    cgroup_remove(group);
    for (int i = 0; i < CONTROLLERS; i++) {
        if (has_own_folder(group, i) && !make_folder(group->folders[i], error)) {
            cgroup_remove(group);
            return NULL;
        }
    }
    return g_steal_pointer(&group);
}

static bool try_remove(const char *folder)
{
    if (rmdir(folder) == 0 || errno != EBUSY)
        return true;
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *child = g_build_filename(folder, name, NULL);
        if (g_file_test(child, G_FILE_TEST_IS_DIR))
            try_remove(child);
    }
    g_auto(GStrv) members = read_words(folder, "cgroup.procs");
    for (char **member = members; *member; member++) {
        pid_t pid = (pid_t)g_ascii_strtoll(*member, NULL, 10);
        if (pid > 0)
            kill(pid, SIGKILL);
    }
    return rmdir(folder) == 0;
}

void cgroup_remove(const Cgroup *group)
{
    Wait wait = wait_seconds(REMOVE_TIMEOUT_S, NULL);
    for (int i = 0; group && i < CONTROLLERS; i++) {
        while (has_own_folder(group, i) && !try_remove(group->folders[i])) {
            if (!wait_sleep(0.005, wait, NULL)) {
                log_warn("%s is still in use and was not removed", group->folders[i]);
                break;
            }
        }
    }
}

static bool enable_controllers(const Cgroup *group, GError **error)
{
    const char *wanted = cgroup_limits_cpu(group) ? "+memory +pids +cpu" : "+memory +pids";
    return kernel_file_write(group->folders[MEMORY], "cgroup.subtree_control", wanted, error);
}

/* Moves Thimble's processes into a leaf. A group that holds anyone else's, such as a login's, is not ours to change. */
static bool move_to_leaf(const char *folder, pid_t service, GError **error)
{
    g_auto(GStrv) members = read_words(folder, "cgroup.procs");
    g_autoptr(ProcTable) table = proc_table_read();
    for (char **member = members; *member; member++)
        if (proc_is_outside(table, (pid_t)g_ascii_strtoll(*member, NULL, 10), service))
            return fail(error, ERROR_CONFLICT, "%s is shared with other programs", folder);
    g_autofree char *leaf = g_build_filename(folder, SERVICE_LEAF, NULL);
    if (!make_folder(leaf, error))
        return false;
    for (char **member = members; *member; member++)
        kernel_file_write(leaf, "cgroup.procs", *member, NULL);
    return true;
}

static Cgroup *own_unified(const char *place, pid_t service, GError **error)
{
    g_autofree char *folder = g_str_has_suffix(place, "/" SERVICE_LEAF) ? g_path_get_dirname(place) : g_strdup(place);
    g_auto(GStrv) offered = read_words(folder, "cgroup.controllers");
    g_autoptr(Cgroup) own = g_new0(Cgroup, 1);
    own->unified = true;
    for (int i = 0; i < CONTROLLERS; i++) {
        if (g_strv_contains((const char *const *)offered, controller_names[i]))
            own->folders[i] = g_strdup(folder);
        else if (i != CPU)
            return or_null(fail(error, ERROR_NOT_FOUND, "%s has no %s controller", folder, controller_names[i]));
    }
    if (enable_controllers(own, NULL) || (move_to_leaf(folder, service, error) && enable_controllers(own, error)))
        return g_steal_pointer(&own);
    return NULL;
}

static Cgroup *own_group(pid_t service, GError **error)
{
    g_autofree char *memberships = kernel_file_read("/proc/self", "cgroup");
    g_autofree char *mounts = kernel_file_read("/proc/self", "mountinfo");
    g_autoptr(Cgroup) own = g_new0(Cgroup, 1);
    for (int i = 0; i < CONTROLLERS; i++)
        own->folders[i] = cgroup_place(memberships, mounts, controller_names[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(companions); i++) {
        g_autofree char *folder = cgroup_place(memberships, mounts, companions[i].name);
        /* One that is mounted together with the processor's comes with it. */
        own->companions[i] = g_strcmp0(folder, own->folders[CPU]) ? g_intern_string(folder) : NULL;
    }
    /* A controller belongs to one version at a time, so if these are in the first, the second lacks them. */
    if (own->folders[MEMORY] && own->folders[PIDS])
        return g_steal_pointer(&own);
    g_autofree char *place = cgroup_place(memberships, mounts, NULL);
    return place ? own_unified(place, service, error)
                 : or_null(fail(error, ERROR_NOT_FOUND, "no control groups are mounted"));
}

static bool give_to_worker(const Cgroup *top, GError **error)
{
    Worker worker = worker_get();
    for (int i = 0; geteuid() == 0 && i < CONTROLLERS; i++) {
        if (!has_own_folder(top, i))
            continue;
        g_autofree char *members = g_build_filename(top->folders[i], "cgroup.procs", NULL);
        if (chown(top->folders[i], worker.uid, worker.gid) < 0 || chown(members, worker.uid, worker.gid) < 0)
            return fail_errno(error, errno, "handing %s to user %u", top->folders[i], worker.uid);
        if (!worker_can_reach(top->folders[i], error))
            return false;
    }
    return true;
}

Cgroup *cgroup_make_top(const char *name, pid_t service, GError **error)
{
    g_autoptr(Cgroup) own = own_group(service, error);
    g_autoptr(Cgroup) top = own ? cgroup_make(own, name, error) : NULL;
    if (top && (!top->unified || enable_controllers(top, error)) && give_to_worker(top, error))
        return g_steal_pointer(&top);
    cgroup_remove(top);
    return NULL;
}

bool cgroup_enter_top(const Cgroup *top, GError **error)
{
    if (!top || !top->unified)
        return true;
    g_autoptr(Cgroup) leaf = cgroup_make(top, HOST_LEAF, error);
    return leaf && kernel_file_write(leaf->folders[MEMORY], "cgroup.procs", "0", error);
}

static bool write_limit(const char *folder, const char *name, int64_t value, const char *none, GError **error)
{
    g_autofree char *text = value > 0 ? g_strdup_printf("%" G_GINT64_FORMAT, value) : g_strdup(none);
    return kernel_file_write(folder, name, text, error);
}

/* Swap would only turn a clear failure into a slow machine. Its files are missing where it is not accounted. */
static bool set_memory(const Cgroup *group, int64_t bytes, GError **error)
{
    const char *folder = group->folders[MEMORY];
    if (group->unified) {
        kernel_file_write(folder, "memory.swap.max", "0", NULL);
        return write_limit(folder, "memory.max", bytes, "max", error);
    }
    /* The limit with swap may never be the lower of the two, so it is lifted while the other moves. */
    kernel_file_write(folder, "memory.memsw.limit_in_bytes", "-1", NULL);
    bool set = write_limit(folder, "memory.limit_in_bytes", bytes, "-1", error);
    write_limit(folder, "memory.memsw.limit_in_bytes", bytes, "-1", NULL);
    return set;
}

bool cgroup_set_limits(const Cgroup *group, const Limits *limits, GError **error)
{
    /* Version 1 refuses more time than a group above has, and that group's limit then holds. */
    if (cgroup_limits_cpu(group))
        write_limit(group->folders[CPU], group->unified ? "cpu.max" : "cpu.cfs_quota_us",
                    limits->cpu_percent * (CPU_PERIOD_US / 100), group->unified ? "max" : "-1", NULL);
    return write_limit(group->folders[PIDS], "pids.max", limits->max_processes, "max", error) &&
           set_memory(group, limits->memory_mb * MIB, error);
}

void cgroup_lower_priority(const Cgroup *group)
{
    if (cgroup_limits_cpu(group))
        kernel_file_write(group->folders[CPU], group->unified ? "cpu.weight" : "cpu.shares", "1", NULL);
}

size_t cgroup_open_join_files(const Cgroup *group, int fds[CGROUP_MAX_JOIN_FILES], GError **error)
{
    size_t count = 0;
    for (int i = 0; i < CONTROLLERS; i++) {
        if (!has_own_folder(group, i))
            continue;
        /* Moving one thread through "tasks" spares the kernel a machine-wide lock. */
        g_autofree char *path = g_build_filename(group->folders[i], group->unified ? "cgroup.procs" : "tasks", NULL);
        fds[count] = open(path, O_WRONLY | O_CLOEXEC);
        if (fds[count++] >= 0)
            continue;
        fail_errno(error, errno, "opening %s", path);
        while (count > 0)
            fd_close(&fds[--count]);
        break;
    }
    return count;
}

void cgroup_show(const Cgroup *group, GArray *mounts)
{
    sandbox_mounts_add(mounts, group->folders[MEMORY], group->unified ? VIEW : VIEW "/memory", false);
    if (!group->unified && group->folders[CPU])
        sandbox_mounts_add(mounts, group->folders[CPU], VIEW "/cpu", false);
    for (size_t i = 0; i < G_N_ELEMENTS(companions); i++)
        if (group->companions[i])
            sandbox_mounts_add(mounts, group->companions[i], companions[i].inside, false);
}

int64_t cgroup_count_oom_kills(const Cgroup *group)
{
    const char *name = group->unified ? "memory.events" : "memory.oom_control";
    g_autofree char *text = kernel_file_read(group->folders[MEMORY], name);
    return kernel_file_number(text, "oom_kill ");
}

int64_t cgroup_count_refused_forks(const Cgroup *group)
{
    g_autofree char *text = kernel_file_read(group->folders[PIDS], "pids.events");
    return kernel_file_number(text, "max ");
}

int64_t cgroup_count_processes(const Cgroup *group)
{
    g_auto(GStrv) members = read_words(group->folders[PIDS], "cgroup.procs");
    return g_strv_length(members);
}

int64_t cgroup_count_shared_bytes(const Cgroup *group)
{
    g_autofree char *text = kernel_file_read(group->folders[MEMORY], "memory.stat");
    return kernel_file_number(text, "shmem ");
}
