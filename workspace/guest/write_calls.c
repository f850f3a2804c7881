#include "workspace/guest/write_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"

enum { NONE = -1, INSTRUCTIONS_PER_CALL = 5 };

/* `folder`, `path` and `flags` are positions among the call's arguments. */
typedef struct {
    int number, folder, path, flags;
    bool deletes;
} Call;

static const Call calls[] = {
    {SYS_openat, 0, 1, 2, false},       {SYS_renameat, 2, 3, NONE, false},
    {SYS_renameat2, 2, 3, NONE, false}, {SYS_unlinkat, 0, 1, NONE, true},
#ifdef SYS_open
    {SYS_open, NONE, 0, 1, false},      {SYS_creat, NONE, 0, NONE, false},
    {SYS_rename, NONE, 1, NONE, false}, {SYS_unlink, NONE, 0, NONE, true},
#endif
};

#define LOAD(offset) ((struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset))
#define JUMP(test, value, yes, no) ((struct sock_filter)BPF_JUMP(BPF_JMP | (test) | BPF_K, value, yes, no))
#define RETURN(action) ((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action))

/* Binds only the calling thread. The sandbox's own filter has already ruled out other architectures' calls. */
static int install_filter(void)
{
    struct sock_filter code[G_N_ELEMENTS(calls) * INSTRUCTIONS_PER_CALL + 2], *next = code;
    *next++ = LOAD(offsetof(struct seccomp_data, nr));
    for (const Call *call = calls; call < calls + G_N_ELEMENTS(calls); call++) {
        bool opens = call->flags != NONE;
        *next++ = JUMP(BPF_JEQ, call->number, 0, opens ? INSTRUCTIONS_PER_CALL - 1 : 1);
        if (opens) {
            *next++ = LOAD(offsetof(struct seccomp_data, args) + call->flags * sizeof(uint64_t));
            *next++ = JUMP(BPF_JSET, O_WRONLY | O_RDWR, 1, 0);
            *next++ = RETURN(SECCOMP_RET_ALLOW);
        }
        *next++ = RETURN(SECCOMP_RET_USER_NOTIF);
    }
    *next++ = RETURN(SECCOMP_RET_ALLOW);
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                        SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
                        &(struct sock_fprog){(unsigned short)(next - code), code});
}

typedef struct {
    char **command;
    int listener, problem;
    pid_t pid;
} Spawning;

static void *spawn_filtered(void *data)
{
    Spawning *spawning = data;
    sigset_t no_signals;
    sigemptyset(&no_signals);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &no_signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    spawning->listener = install_filter();
    spawning->problem =
        posix_spawn(&spawning->pid, spawning->command[0], NULL, &attributes, spawning->command, environ);
    posix_spawnattr_destroy(&attributes);
    return NULL;
}

/* From a thread of its own, so that the caller stays free of the filter. */
pid_t write_calls_spawn(char **command, int *listener)
{
    Spawning spawning = {command, .listener = -1};
    pthread_t thread;
    int problem = pthread_create(&thread, NULL, spawn_filtered, &spawning) ?: pthread_join(thread, NULL);
    *listener = spawning.listener;
    errno = problem ?: spawning.problem;
    return errno ? -1 : spawning.pid;
}

static char *path_of(const struct seccomp_notif *request, const Call *call)
{
    char named[PATH_MAX] = "", real[PATH_MAX];
    g_autofree char *memory = g_strdup_printf("/proc/%u/mem", request->pid);
    auto_fd int fd = open(memory, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || pread(fd, named, sizeof named - 1, (off_t)request->data.args[call->path]) <= 0)
        return NULL;
    int from = call->folder == NONE ? AT_FDCWD : (int)request->data.args[call->folder];
    g_autofree char *whole = named[0] == '/'    ? g_strdup(named)
                             : from == AT_FDCWD ? g_strdup_printf("/proc/%u/cwd/%s", request->pid, named)
                                                : g_strdup_printf("/proc/%u/fd/%d/%s", request->pid, from, named);
    g_autofree char *folder = g_path_get_dirname(whole);
    g_autofree char *name = g_path_get_basename(whole);
    return realpath(folder, real) ? g_build_filename(real, name, NULL) : NULL;
}

bool write_call_receive(int listener, WriteCall *received)
{
    struct seccomp_notif request = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
        return false;
    const Call *call = calls;
    while (call->number != request.data.nr)
        call++;
    *received = (WriteCall){request.id, path_of(&request, call), call->deletes};
    if (received->path && call->flags != NONE && (request.data.args[call->flags] & O_EXCL) &&
        access(received->path, F_OK) == 0)
        g_clear_pointer(&received->path, g_free);
    return true;
}

void write_call_release(int listener, WriteCall *call)
{
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
          &(struct seccomp_notif_resp){.id = call->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
    g_clear_pointer(&call->path, g_free);
}
