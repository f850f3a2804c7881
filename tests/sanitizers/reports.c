/* Part of every sanitized program: sends the reports of a whole tree of processes to the file that
 * THIMBLE_TEST_REPORTS names. A helper has no environment, may have no standard error, and may be unable to open a
 * file, so it is born with the file open. */
#include <fcntl.h>
#include <pthread.h>
#include <sanitizer/common_interface_defs.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Above what process_spawn hands over, and below the usual limit. */
enum { REPORT_FD = 1000 };

static char report_path[256];

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker and the sanitizers chose the names
__typeof__(posix_spawn) __real_posix_spawn, __wrap_posix_spawn;
__typeof__(__sanitizer_set_report_path) __wrap___sanitizer_set_report_path;
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);
const char *__tsan_default_options(void);

/* The static runtime sees poppler's `new` but not the `delete` inside libstdc++. Thimble's own code uses neither. */
const char *__asan_default_options(void)
{
    return "handle_abort=1:handle_sigtrap=1:detect_stack_use_after_return=1:alloc_dealloc_mismatch=0";
}

const char *__ubsan_default_options(void)
{
    return "print_stacktrace=1";
}

const char *__tsan_default_options(void)
{
    return "handle_abort=1:handle_sigtrap=1:exitcode=0:atexit_sleep_ms=0:second_deadlock_stack=1";
}

/* UBSan starts up at its first report, and would then go back to standard error. */
void __wrap___sanitizer_set_report_path(const char *path)
{
    (void)path;
}

int __wrap_posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    if (*report_path && actions)
        posix_spawn_file_actions_addopen((posix_spawn_file_actions_t *)actions, REPORT_FD, report_path,
                                         O_WRONLY | O_APPEND, 0);
    return __real_posix_spawn(pid, path, actions, attributes, argv, envp);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* GLib reads these while it is being loaded, before any code of ours could set them. Its slices would hide their
 * memory from the sanitizers, and a failed precondition would only be logged. */
char *getenv(const char *name)
{
    if (strcmp(name, "G_SLICE") == 0)
        return "always-malloc";
    if (strcmp(name, "G_DEBUG") == 0)
        return "fatal-criticals";
    return secure_getenv(name);
}

/* Also after a fork, when a sanitizer would otherwise close the file. */
static void direct_reports(void)
{
    __sanitizer_set_report_fd((void *)(uintptr_t)REPORT_FD); // NOLINT(performance-no-int-to-ptr)
}

__attribute__((constructor)) static void open_reports(void)
{
    const char *path = getenv("THIMBLE_TEST_REPORTS");
    int fd = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (fd >= 0) {
        dup2(fd, REPORT_FD);
        close(fd);
    }
    _Static_assert(REPORT_FD == 1000, "the next line names it");
    if (readlink("/proc/self/fd/1000", report_path, sizeof report_path - 1) < 0)
        return;
    fcntl(REPORT_FD, F_SETFD, FD_CLOEXEC);
    direct_reports();
    pthread_atfork(NULL, NULL, direct_reports);
}
