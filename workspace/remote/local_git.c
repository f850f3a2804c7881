#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "workspace/remote/remote.h"

enum { MAX_OUTPUT = 64 << 20 };

pid_t local_git_start(const char *const *args, int input, int output, GError **error)
{
    g_autofree char *program = g_find_program_in_path("git");
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    g_ptr_array_add(argv, program ?: "/usr/bin/git");
    for (; *args; args++)
        g_ptr_array_add(argv, (char *)*args);
    g_ptr_array_add(argv, NULL);
    ProcessSpec spec = {.argv = (const char *const *)argv->pdata,
                        .envp = (const char *const *)environ,
                        .fds = (const int[]){input, output, STDERR_FILENO},
                        .fd_count = 3};
    return process_spawn(&spec, error);
}

bool local_git_finish(pid_t pid, GError **error)
{
    int status = 0;
    return pid >= 0 && process_wait(pid, &status, wait_forever(NULL), error) &&
           (status == 0 || fail(error, ERROR_FAILED, "git ended with status %d", status));
}

int text_as_file(const char *text, GError **error)
{
    auto_fd int fd = memfd_create("text", MFD_CLOEXEC);
    if (fd < 0 || pwrite(fd, text, strlen(text), 0) != (ssize_t)strlen(text)) {
        fail_errno(error, errno, "making a file in memory");
        return -1;
    }
    return fd_steal(&fd);
}

char *local_git_output(const char *const *args, const char *input, GError **error)
{
    auto_fd int in = text_as_file(input ?: "", error);
    auto_fd int out = in < 0 ? -1 : text_as_file("", error);
    if (out < 0 || !local_git_finish(local_git_start(args, in, out, error), error))
        return NULL;
    lseek(out, 0, SEEK_SET);
    g_autoptr(GBytes) output = fd_read_all(out, MAX_OUTPUT, error);
    return output ? g_strchomp(g_strdup(g_bytes_get_data(output, NULL) ?: "")) : NULL;
}

char *read_line(FILE *from)
{
    char *line = NULL;
    size_t capacity = 0;
    if (getline(&line, &capacity, from) >= 0)
        return g_strchomp(line);
    g_free(line);
    return NULL;
}
