#include <fcntl.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/confine/confine.h"
#include "base/fd.h"
#include "base/task.h"

static bool read_inside(void)
{
    return open("readable/file", O_RDONLY) >= 0;
}

static bool read_outside(void)
{
    return open("outside", O_RDONLY) >= 0;
}

static bool write_inside(void)
{
    return mkdir("writable/folder", 0700) == 0 && file_write("writable/file", "x", 1, 0600, NULL) &&
           rename("writable/file", "writable/folder/file") == 0;
}

static bool write_readable(void)
{
    return open("readable/file", O_WRONLY) >= 0;
}

static bool open_ip_socket(void)
{
    return socket(AF_INET, SOCK_STREAM, 0) >= 0;
}

static bool open_unix_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
}

static bool resolve_localhost(void)
{
    struct addrinfo *found = NULL;
    return getaddrinfo("localhost", NULL, NULL, &found) == 0;
}

static void do_nothing(void *data G_GNUC_UNUSED)
{
}

static bool start_thread(void)
{
    Task *task = task_start(do_nothing, NULL, NULL);
    task_join(task);
    return task;
}

static bool start_process(void)
{
    return fork() >= 0;
}

static bool send_signal(void)
{
    return kill(getpid(), 0) == 0;
}

enum { EVERYTHING = CONFINE_THREADS | CONFINE_WRITE_FILES | CONFINE_NETWORK };

typedef struct {
    const char *name;
    bool (*attempt)(void);
    unsigned abilities;
    bool works;
    bool needs_landlock;
} Case;

static const Case cases[] = {
    {"/confine/reads-what-is-listed", read_inside, CONFINE_READ_FILES, true, false},
    {"/confine/reads-nothing-without-the-ability", read_inside, 0, false, false},
    {"/confine/reads-nothing-else", read_outside, EVERYTHING, false, true},
    {"/confine/writes-and-moves-what-is-listed", write_inside, CONFINE_WRITE_FILES, true, false},
    {"/confine/writes-nothing-without-the-ability", write_inside, CONFINE_READ_FILES, false, false},
    {"/confine/writes-nothing-else", write_readable, EVERYTHING, false, true},
    {"/confine/opens-ip-sockets", open_ip_socket, CONFINE_NETWORK, true, false},
    {"/confine/resolves-names", resolve_localhost, CONFINE_NETWORK, true, false},
    {"/confine/opens-no-socket-without-the-ability", open_ip_socket, CONFINE_WRITE_FILES, false, false},
    {"/confine/opens-no-unix-socket", open_unix_socket, EVERYTHING, false, false},
    {"/confine/starts-threads", start_thread, CONFINE_THREADS, true, false},
    {"/confine/starts-no-process", start_process, EVERYTHING, false, false},
    {"/confine/sends-no-signal", send_signal, EVERYTHING, false, false},
};

enum { WORKED = 10, REFUSED };

static int attempt_confined(const Case *row, const char *folder)
{
    const Confinement confinement = {
        .abilities = row->abilities,
        .readable = (const char *const[]){"readable", "missing", NULL},
        .writable = (const char *const[]){"writable", NULL},
    };
    if (chdir(folder) < 0 || mkdir("readable", 0700) < 0 || mkdir("writable", 0700) < 0 ||
        !file_write("readable/file", "x", 1, 0600, NULL) || !file_write("outside", "x", 1, 0600, NULL) ||
        !confine_self(&confinement, NULL))
        return 1;
    return row->attempt() ? WORKED : REFUSED;
}

static void test_case(const void *data)
{
    const Case *row = data;
    if (row->needs_landlock && !confine_has_landlock()) {
        g_test_skip("this kernel has no Landlock");
        return;
    }
    g_autofree char *folder = g_dir_make_tmp("thimble-confine-XXXXXX", NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(attempt_confined(row, folder));
    int status = 0;
    g_assert_cmpint(waitpid(child, &status, 0), ==, child);
    g_assert_true(file_remove_tree(AT_FDCWD, folder, NULL));
    g_assert_cmpint(WEXITSTATUS(status), ==, row->works ? WORKED : REFUSED);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].name, &cases[i], test_case);
    return g_test_run();
}
