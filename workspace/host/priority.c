#include "workspace/host/priority.h"

#include <fcntl.h>
#include <linux/ioprio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workspace/host/folder.h"

enum { LOWEST_NICE = 19 };

/* On Linux both of these belong to a thread. */
static void lower(pid_t thread)
{
    setpriority(PRIO_PROCESS, (id_t)thread, LOWEST_NICE);
    syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, thread, IOPRIO_PRIO_VALUE(IOPRIO_CLASS_IDLE, 0));
}

void priority_lower_thread(void)
{
    lower(gettid());
}

void priority_lower_process(pid_t process)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", process);
    g_autoptr(DIR) threads = folder_open(AT_FDCWD, path);
    for (const char *name; threads && (name = folder_next(threads));)
        lower((pid_t)g_ascii_strtoll(name, NULL, 10));
}
