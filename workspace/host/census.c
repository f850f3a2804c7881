#include "workspace/host/census.h"

#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/fd.h"
#include "workspace/host/kernel_file.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum { STATE = 3, PARENT = 4, UTIME = 14, STIME, CUTIME, CSTIME, THREADS = 20, STARTED = 22, RSS = 24 };

struct Census {
    GHashTable *by_pid;
};

static char *read_about(pid_t pid, const char *name)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    return kernel_file_read(folder, name);
}

static bool read_entry(pid_t pid, CensusEntry *entry)
{
    g_autofree char *text = read_about(pid, "stat");
    /* The name may itself hold spaces and brackets. */
    char *name = strchr(text, '(');
    char *cursor = strrchr(text, ')');
    if (!name || !cursor || strlen(cursor) < 4)
        return false;
    *cursor = '\0';
    *entry = (CensusEntry){.pid = pid, .state = cursor[2]};
    g_strlcpy(entry->name, name + 1, sizeof entry->name);
    cursor += 3;
    int64_t fields[RSS + 1] = {0};
    for (int i = STATE + 1; i <= RSS; i++)
        fields[i] = g_ascii_strtoll(cursor, &cursor, 10);
    entry->parent = (pid_t)fields[PARENT];
    entry->started = fields[STARTED];
    entry->threads = fields[THREADS];
    entry->resident_bytes = fields[RSS] * sysconf(_SC_PAGESIZE);
    entry->cpu_ticks = fields[UTIME] + fields[STIME] + fields[CUTIME] + fields[CSTIME];
    return true;
}

static void link_to_parent(void *pid G_GNUC_UNUSED, void *value, void *by_pid)
{
    CensusEntry *entry = value;
    CensusEntry *parent = g_hash_table_lookup(by_pid, GINT_TO_POINTER(entry->parent));
    /* A parent younger than its child is a stranger that took the id during the census. */
    if (!parent || parent->started > entry->started) {
        entry->parent = 0;
        return;
    }
    entry->next_sibling = parent->first_child;
    parent->first_child = entry;
}

Census *census_take(void)
{
    Census *census = g_new(Census, 1);
    census->by_pid = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        CensusEntry entry;
        if (g_ascii_isdigit(*name) && read_entry((pid_t)g_ascii_strtoll(name, NULL, 10), &entry))
            g_hash_table_insert(census->by_pid, GINT_TO_POINTER(entry.pid), g_memdup2(&entry, sizeof entry));
    }
    g_hash_table_foreach(census->by_pid, link_to_parent, census->by_pid);
    return census;
}

void census_free(Census *census)
{
    g_hash_table_unref(census->by_pid);
    g_free(census);
}

pid_t census_child_of(pid_t pid)
{
    g_autofree char *name = g_strdup_printf("task/%d/children", pid);
    g_autofree char *children = read_about(pid, name);
    if (*children)
        return (pid_t)g_ascii_strtoll(children, NULL, 10);
    g_autoptr(Census) census = census_take();
    const CensusEntry *entry = census_find(census, pid);
    return entry && entry->first_child ? entry->first_child->pid : 0;
}

int64_t census_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    int64_t per_second = sysconf(_SC_CLK_TCK);
    return now.tv_sec * per_second + now.tv_nsec * per_second / 1000000000;
}

const CensusEntry *census_find(const Census *census, pid_t pid)
{
    return g_hash_table_lookup(census->by_pid, GINT_TO_POINTER(pid));
}

void census_add_tree(GPtrArray *entries, const CensusEntry *root)
{
    unsigned next = entries->len;
    g_ptr_array_add(entries, (void *)root);
    for (; next < entries->len; next++) {
        const CensusEntry *entry = entries->pdata[next];
        for (CensusEntry *child = entry->first_child; child; child = child->next_sibling)
            g_ptr_array_add(entries, child);
    }
}

bool census_is_outside(const Census *census, pid_t pid, pid_t ancestor)
{
    const CensusEntry *entry = census_find(census, pid);
    bool exists = entry != NULL;
    while (entry && entry->pid != ancestor)
        entry = census_find(census, entry->parent);
    return exists && !entry;
}

void census_signal(const CensusEntry *entry, int signal_number)
{
    auto_fd int pidfd = (int)syscall(SYS_pidfd_open, entry->pid, 0);
    CensusEntry now;
    if (pidfd >= 0 && read_entry(entry->pid, &now) && now.started == entry->started)
        syscall(SYS_pidfd_send_signal, pidfd, signal_number, NULL, 0);
}

int64_t census_private_bytes(const CensusEntry *entry)
{
    g_autofree char *text = read_about(entry->pid, "smaps_rollup");
    int64_t anonymous_kb = kernel_file_number(text, "Pss_Anon:");
    return anonymous_kb < 0 ? entry->resident_bytes : (anonymous_kb + kernel_file_number(text, "Pss_Shmem:")) * 1024;
}
