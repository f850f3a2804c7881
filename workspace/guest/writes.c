#include "workspace/guest/writes.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/log.h"
#include "workspace/guest/write_calls.h"

enum { MAX_LIST_BYTES = 256 << 20, CANNOT_RUN = 126 };

#define RECORD ".git/thimble-generated"
#define STATE_DELETED "000000"
#define STATE_OPEN "open"
#define GIT "git", "--no-optional-locks", "--literal-pathspecs"

typedef struct {
    char *root; /* ends with a slash */
    int events;
    struct timespec index_time;
    GHashTable *tracked;
    GHashTable *writing; /* paths that the server has yet to close, by "WATCH/NAME" */
} Watch;

/* NULL if it fails. */
static GBytes *output_of(const char *const *command)
{
    auto_fd int fd = memfd_create("output", MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fd, STDOUT_FILENO);
    pid_t pid;
    int status = 0;
    bool ran = fd >= 0 && posix_spawnp(&pid, command[0], &actions, NULL, (char *const *)command, environ) == 0 &&
               waitpid(pid, &status, 0) == pid;
    posix_spawn_file_actions_destroy(&actions);
    return ran && status == 0 && lseek(fd, 0, SEEK_SET) == 0 ? fd_read_all(fd, MAX_LIST_BYTES, NULL) : NULL;
}

static bool is_tracked(Watch *watch, const char *path)
{
    struct stat index;
    if (stat(".git/index", &index) == 0 && memcmp(&index.st_mtim, &watch->index_time, sizeof index.st_mtim) != 0) {
        watch->index_time = index.st_mtim;
        g_hash_table_remove_all(watch->tracked);
        g_autoptr(GBytes) list = output_of((const char *[]){GIT, "ls-files", "-z", NULL});
        size_t size = 0;
        const char *names = list ? g_bytes_get_data(list, &size) : NULL;
        for (size_t at = 0; at < size; at += strlen(names + at) + 1)
            g_hash_table_add(watch->tracked, g_strdup(names + at));
    }
    return g_hash_table_contains(watch->tracked, path);
}

static char *state_of(const char *path)
{
    struct stat file;
    if (lstat(path, &file) < 0)
        return g_strdup(STATE_DELETED);
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA1);
    auto_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    guchar buffer[64 << 10];
    for (ssize_t size; fd >= 0 && (size = read(fd, buffer, sizeof buffer)) > 0;)
        g_checksum_update(digest, buffer, size);
    return g_strconcat(file.st_mode & S_IXUSR ? "100755" : "100644", g_checksum_get_string(digest), NULL);
}

static char *recorded_state(const char *path)
{
    g_autoptr(GBytes) record = file_read(RECORD, MAX_LIST_BYTES, NULL);
    size_t size = 0;
    const char *text = record ? g_bytes_get_data(record, &size) : NULL, *found = "";
    for (size_t at = 0, value; at < size && (value = at + strlen(text + at) + 1) < size;
         at = value + strlen(text + value) + 1)
        if (g_str_equal(text + at, path))
            found = text + value;
    return g_strdup(found);
}

/* In one write, since a step may be appending too. */
static void record_state(const char *path, const char *state)
{
    g_autofree char *entry = g_strdup_printf("%s%c%s", path, '\0', state);
    auto_fd int fd = open(RECORD, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (fd >= 0)
        fd_write_all(fd, entry, strlen(path) + strlen(state) + 2, NULL);
}

static bool thread_has_changed(const char *path)
{
    g_autofree char *recorded = recorded_state(path);
    g_autofree char *now = *recorded ? state_of(path) : NULL;
    if (now && (g_str_equal(recorded, now) || g_str_equal(recorded, STATE_OPEN)))
        return false;
    g_autoptr(GBytes) status = output_of((const char *[]){GIT, "status", "--porcelain", "-uno", "--", path, NULL});
    return !status || g_bytes_get_size(status) > 0;
}

/* Before the call is carried out. */
static void note_call(Watch *watch, const WriteCall *call)
{
    if (!call->path || !g_str_has_prefix(call->path, watch->root))
        return;
    const char *path = call->path + strlen(watch->root);
    if (!is_tracked(watch, path) || thread_has_changed(path))
        return;
    g_autofree char *folder = g_path_get_dirname(path);
    int id = inotify_add_watch(watch->events, folder, IN_CLOSE_WRITE | IN_MOVED_TO);
    if (id < 0)
        return;
    record_state(path, call->deletes ? STATE_DELETED : STATE_OPEN);
    if (!call->deletes)
        g_hash_table_insert(watch->writing, g_strdup_printf("%d%s", id, strrchr(call->path, '/')), g_strdup(path));
}

static void note_closed(void *key G_GNUC_UNUSED, void *path, void *data G_GNUC_UNUSED)
{
    g_autofree char *state = state_of(path);
    record_state(path, state);
}

static void drain_events(Watch *watch)
{
    _Alignas(struct inotify_event) char buffer[16 << 10];
    for (ssize_t size; (size = read(watch->events, buffer, sizeof buffer)) > 0;)
        for (char *at = buffer; at < buffer + size;) {
            const struct inotify_event *event = (const void *)at;
            g_autofree char *key = g_strdup_printf("%d/%s", event->wd, event->len ? event->name : "");
            char *path = g_hash_table_lookup(watch->writing, key);
            if (path)
                note_closed(key, path, NULL);
            g_hash_table_remove(watch->writing, key);
            at += sizeof *event + event->len;
        }
}

/* Returns whether any process is left. */
static bool reap(int signals, pid_t command, int *status)
{
    struct signalfd_siginfo signal;
    G_GNUC_UNUSED ssize_t size = read(signals, &signal, sizeof signal);
    int raw = 0;
    pid_t ended;
    while ((ended = waitpid(-1, &raw, WNOHANG)) > 0)
        if (ended == command)
            *status = WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
    return ended == 0;
}

static int serve(Watch *watch, int listener, pid_t command)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    auto_fd int signals = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
    struct pollfd ready[] = {{listener, POLLIN, 0}, {watch->events, POLLIN, 0}, {signals, POLLIN, 0}};
    int status = CANNOT_RUN;
    while (reap(signals, command, &status)) {
        poll(ready, G_N_ELEMENTS(ready), -1);
        /* First, so that the end of one write is not taken for that of the next. */
        drain_events(watch);
        WriteCall call;
        if ((ready[0].revents & POLLIN) && write_call_receive(listener, &call)) {
            note_call(watch, &call);
            write_call_release(listener, &call);
        }
    }
    g_hash_table_foreach(watch->writing, note_closed, NULL);
    return status;
}

int writes_run(char **arguments)
{
    /* It must outlive every descendant, whose writes would fail without it, and stay their ancestor to read paths. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    auto_fd int listener = -1;
    pid_t command = write_calls_spawn(arguments + 1, &listener);
    if (command < 0) {
        log_error("cannot start %s: %s", arguments[1], g_strerror(errno));
        return CANNOT_RUN;
    }
    g_autofree char *root = g_strconcat(arguments[0], "/", NULL);
    G_GNUC_UNUSED int moved = chdir(root);
    /* Or `pkill -9 -f vite` would end it too. */
    for (char **argument = arguments; *argument; argument++)
        memset(*argument, 0, strlen(*argument));
    auto_fd int events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    g_autoptr(GHashTable) tracked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) writing = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return serve(&(Watch){root, events, .tracked = tracked, .writing = writing}, listener, command);
}
