/* thimble-reports: runs a command in a workspace, and writes down its tests' results. report.h says how to call it. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/json.h"
#include "workspace/reports/collect.h"
#include "workspace/reports/formats.h"
#include "workspace/reports/hooks.h"

enum { STATUS_USAGE = 2, STATUS_NOT_RUN = 127 };

static _Noreturn void become(char **command)
{
    execvp(command[0], command);
    perror(command[0]);
    _exit(STATUS_NOT_RUN);
}

/* Passes one piece on, and keeps it in `copy` unless that is negative. Gives its size, which is 0 at the end. */
static size_t pass_piece(int input, int copy)
{
    char piece[65536];
    ssize_t size = TEMP_FAILURE_RETRY(read(input, piece, sizeof piece));
    if (size <= 0)
        return 0;
    fd_write_all(STDOUT_FILENO, piece, (size_t)size, NULL);
    if (copy >= 0)
        fd_write_all(copy, piece, (size_t)size, NULL);
    return (size_t)size;
}

/* Until the command ends. Servers that it leaves running keep the pipe, and a child of ours goes on reading for them.
 */
static void pass_output(int input, int copy, pid_t command)
{
    auto_fd int ended = (int)syscall(SYS_pidfd_open, command, 0);
    struct pollfd watched[] = {{.fd = input, .events = POLLIN}, {.fd = ended, .events = POLLIN}};
    while (TEMP_FAILURE_RETRY(poll(watched, 2, -1)) > 0 && !watched[1].revents)
        if (pass_piece(input, copy) == 0)
            return;
    int left = 0;
    ioctl(input, FIONREAD, &left);
    for (size_t size; left > 0 && (size = pass_piece(input, copy)) > 0;)
        left -= (int)size;
    if (poll(watched, 1, 0) > 0 && watched[0].revents == POLLHUP)
        return;
    if (fork() != 0)
        return;
    while (pass_piece(input, -1) > 0)
        continue;
    _exit(0);
}

static int run(char **command, int copy)
{
    int ends[2], status;
    pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0)
        become(command);
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        become(command);
    }
    close(ends[1]);
    pass_output(ends[0], copy, child);
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return STATUS_NOT_RUN;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* Where nothing can be written, the command still runs, and the missing file says that there is no report. */
static int run_with_reports(const char *root, const char *file, char **command)
{
    g_autofree char *folder = g_path_get_dirname(file);
    g_autofree char *runs = g_build_filename(folder, HOOKS_RUNS, NULL);
    g_autofree char *output = g_build_filename(folder, "output", NULL);
    auto_fd int copy = hooks_install(folder, NULL) ? open(output, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    /* Files are stamped by a coarser clock than the one that we could read. */
    struct stat begun;
    if (copy < 0 || fstat(copy, &begun) < 0)
        become(command);
    int status = run(command, copy);

    g_autoptr(TestReport) report = reports_collect(&(FinishedCommand){root, runs, output, begun.st_ctim});
    json_auto_t *json = test_report_to_json(report);
    file_remove_tree(AT_FDCWD, output, NULL);
    json_dump_file(json, file, JSON_COMPACT);
    return status;
}

static int print_go_events(bool verbose)
{
    g_autoptr(GoPrinter) printer = go_printer_new(verbose);
    g_autoptr(GString) out = g_string_new(NULL);
    g_autofree char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0; g_string_truncate(out, 0)) {
        go_printer_add(printer, line, out);
        fd_write_all(STDOUT_FILENO, out->str, out->len, NULL);
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 3 && g_str_equal(argv[1], "--print-go"))
        return print_go_events(g_str_equal(argv[2], "verbose"));
    /* The file's folder is emptied, so it must be one of ours. */
    if (argc >= 4 && g_pattern_match_simple("/*/reports/*.json", argv[2]))
        return run_with_reports(argv[1], argv[2], argv + 3);
    fputs("usage: " REPORTS_PROGRAM " ROOT " REPORTS_FOLDER "/NAME.json COMMAND...\n", stderr);
    return STATUS_USAGE;
}
