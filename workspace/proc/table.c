#include "workspace/proc/table.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"
#include "workspace/proc/kernel_file.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum { STATE = 3, PARENT = 4, GROUP, UTIME = 14, STIME, CUTIME, CSTIME, THREADS = 20, STARTED = 22, RSS = 24 };

enum { MAX_COMMAND_BYTES = 8192, BLOCK_BYTES = 4096 };

struct ProcTable {
    GHashTable *by_pid;
};

static char *read_file(pid_t pid, const char *name)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    return kernel_file_read(folder, name);
}

bool proc_read_entry(pid_t pid, ProcEntry *entry)
{
    g_autofree char *text = read_file(pid, "stat");
    /* The name may itself hold spaces and brackets. */
    char *name = strchr(text, '(');
    char *cursor = strrchr(text, ')');
    if (!name || !cursor || strlen(cursor) < 4)
        return false;
    *cursor = '\0';
    *entry = (ProcEntry){.pid = pid, .state = cursor[2]};
    g_strlcpy(entry->name, name + 1, sizeof entry->name);
    cursor += 3;
    int64_t fields[RSS + 1] = {0};
    for (int i = STATE + 1; i <= RSS; i++)
        fields[i] = g_ascii_strtoll(cursor, &cursor, 10);
    entry->parent = (pid_t)fields[PARENT];
    entry->group = (pid_t)fields[GROUP];
    entry->started = fields[STARTED];
    entry->threads = fields[THREADS];
    entry->resident_bytes = fields[RSS] * sysconf(_SC_PAGESIZE);
    entry->cpu_ticks = fields[UTIME] + fields[STIME] + fields[CUTIME] + fields[CSTIME];
    return true;
}

static void link_to_parent(void *pid G_GNUC_UNUSED, void *value, void *by_pid)
{
    ProcEntry *entry = value;
    ProcEntry *parent = g_hash_table_lookup(by_pid, GINT_TO_POINTER(entry->parent));
    /* A parent younger than its child is a stranger that took the id while the table was read. */
    if (!parent || parent->started > entry->started) {
        entry->parent = 0;
        return;
    }
    entry->next_sibling = parent->first_child;
    parent->first_child = entry;
}

ProcTable *proc_table_read(void)
{
    ProcTable *table = g_new(ProcTable, 1);
    table->by_pid = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        ProcEntry entry;
        if (g_ascii_isdigit(*name) && proc_read_entry((pid_t)g_ascii_strtoll(name, NULL, 10), &entry))
            g_hash_table_insert(table->by_pid, GINT_TO_POINTER(entry.pid), g_memdup2(&entry, sizeof entry));
    }
    g_hash_table_foreach(table->by_pid, link_to_parent, table->by_pid);
    return table;
}

void proc_table_free(ProcTable *table)
{
    g_hash_table_unref(table->by_pid);
    g_free(table);
}

pid_t proc_first_child(pid_t pid)
{
    g_autofree char *name = g_strdup_printf("task/%d/children", pid);
    g_autofree char *children = read_file(pid, name);
    if (*children)
        return (pid_t)g_ascii_strtoll(children, NULL, 10);
    g_autoptr(ProcTable) table = proc_table_read();
    const ProcEntry *entry = proc_table_find(table, pid);
    return entry && entry->first_child ? entry->first_child->pid : 0;
}

int64_t proc_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    int64_t per_second = sysconf(_SC_CLK_TCK);
    return now.tv_sec * per_second + now.tv_nsec * per_second / 1000000000;
}

const ProcEntry *proc_table_find(const ProcTable *table, pid_t pid)
{
    return g_hash_table_lookup(table->by_pid, GINT_TO_POINTER(pid));
}

void proc_add_tree(GPtrArray *entries, const ProcEntry *root)
{
    unsigned next = entries->len;
    g_ptr_array_add(entries, (void *)root);
    for (; next < entries->len; next++) {
        const ProcEntry *entry = entries->pdata[next];
        for (ProcEntry *child = entry->first_child; child; child = child->next_sibling)
            g_ptr_array_add(entries, child);
    }
}

bool proc_is_outside(const ProcTable *table, pid_t pid, pid_t ancestor)
{
    const ProcEntry *entry = proc_table_find(table, pid);
    bool exists = entry != NULL;
    while (entry && entry->pid != ancestor)
        entry = proc_table_find(table, entry->parent);
    return exists && !entry;
}

void proc_signal(const ProcEntry *entry, int signal_number)
{
    auto_fd int pidfd = (int)syscall(SYS_pidfd_open, entry->pid, 0);
    ProcEntry now;
    if (pidfd >= 0 && proc_read_entry(entry->pid, &now) && now.started == entry->started)
        syscall(SYS_pidfd_send_signal, pidfd, signal_number, NULL, 0);
}

int64_t proc_private_bytes(const ProcEntry *entry)
{
    g_autofree char *text = read_file(entry->pid, "smaps_rollup");
    int64_t anonymous_kb = kernel_file_number(text, "Pss_Anon:");
    return anonymous_kb < 0 ? entry->resident_bytes : (anonymous_kb + kernel_file_number(text, "Pss_Shmem:")) * 1024;
}

int64_t proc_cpu_ticks(const ProcEntry *entry)
{
    return entry->cpu_ticks;
}

/* Each call counts as a block, since one byte can take one: libc's stand-in for fallocate writes like that. */
int64_t proc_written_bytes(const ProcEntry *entry)
{
    g_autofree char *text = read_file(entry->pid, "io");
    return MAX(kernel_file_number(text, "wchar:") + kernel_file_number(text, "syscw:") * BLOCK_BYTES, 0);
}

bool proc_can_run(const ProcEntry *entry)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", entry->pid);
    g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
    ProcEntry thread;
    for (const char *name; threads && (name = g_dir_read_name(threads));)
        if (proc_read_entry((pid_t)g_ascii_strtoll(name, NULL, 10), &thread) && !strchr("TtZX", thread.state))
            return true;
    return false;
}

char *proc_command_line(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    char line[MAX_COMMAND_BYTES];
    ssize_t size = fd < 0 ? 0 : read(fd, line, sizeof line);
    for (ssize_t i = 0; i < size; i++)
        line[i] = line[i] ? line[i] : ' ';
    return size > 0 ? g_strchomp(text_from_bytes(line, (size_t)size)) : NULL;
}
