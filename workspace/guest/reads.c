#include "workspace/guest/reads.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/log.h"

enum { MAX_SOURCES_BYTES = 256 << 20, POLL_MS = 20, CANNOT_RUN = 126 };

typedef struct {
    int fd;
    GHashTable *sources, *read, *listed; /* sets of paths; the root is "." */
    GHashTable *folders;                 /* by watch descriptor */
    bool lost;                           /* some events were not seen */
} Watch;

static GHashTable *set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* The folder and those above it. One that git lists may have been deleted. */
static void watch_folders_of(Watch *watch, GHashTable *seen, const char *path)
{
    char *folder = g_path_get_dirname(path);
    if (g_hash_table_contains(seen, folder)) {
        g_free(folder);
        return;
    }
    g_hash_table_add(seen, folder);
    int id = inotify_add_watch(watch->fd, folder, IN_OPEN | IN_ACCESS | IN_ONLYDIR);
    if (id >= 0)
        g_hash_table_insert(watch->folders, GINT_TO_POINTER(id), g_strdup(folder));
    watch->lost |= id < 0 && errno != ENOENT;
    watch_folders_of(watch, seen, folder);
}

static void watch_sources(Watch *watch, GBytes *sources)
{
    g_autoptr(GHashTable) seen = set_new();
    size_t size;
    const char *start = g_bytes_get_data(sources, &size);
    for (const char *path = start; path < start + size; path += strlen(path) + 1) {
        g_hash_table_add(watch->sources, g_strdup(path));
        watch_folders_of(watch, seen, path);
    }
}

static void note_event(Watch *watch, const struct inotify_event *event)
{
    const char *folder = g_hash_table_lookup(watch->folders, GINT_TO_POINTER(event->wd));
    watch->lost |= (event->mask & IN_Q_OVERFLOW) != 0;
    if (folder && event->len == 0 && (event->mask & IN_ACCESS))
        g_hash_table_add(watch->listed, g_strdup(folder));
    if (!folder || event->len == 0 || event->mask != IN_OPEN)
        return;
    g_autofree char *path =
        g_str_equal(folder, ".") ? g_strdup(event->name) : g_strjoin("/", folder, event->name, NULL);
    if (g_hash_table_contains(watch->sources, path))
        g_hash_table_add(watch->read, g_steal_pointer(&path));
}

static void drain(Watch *watch)
{
    _Alignas(struct inotify_event) char buffer[64 << 10];
    for (ssize_t size; (size = read(watch->fd, buffer, sizeof buffer)) > 0;)
        for (char *at = buffer; at < buffer + size;) {
            const struct inotify_event *event = (const void *)at;
            note_event(watch, event);
            at += sizeof *event + event->len;
        }
}

static bool run_watched(Watch *watch, char **command, int *status, GError **error)
{
    pid_t pid;
    int problem = posix_spawn(&pid, command[0], NULL, NULL, command, environ);
    if (problem)
        return fail_errno(error, problem, "running %s", command[0]);
    for (pid_t ended = 0; ended == 0; drain(watch)) {
        poll(&(struct pollfd){watch->fd, POLLIN, 0}, 1, POLL_MS);
        if ((ended = waitpid(pid, status, WNOHANG)) < 0)
            return fail_errno(error, errno, "waiting for %s", command[0]);
    }
    *status = WIFSIGNALED(*status) ? 128 + WTERMSIG(*status) : WEXITSTATUS(*status);
    return true;
}

static void append_literal(GString *pattern, const char *text)
{
    for (; *text; text++)
        g_string_append_printf(pattern, strchr("*?[\\", *text) ? "\\%c" : "%c", *text);
}

static char *pattern_for(const char *folder, const char *wildcard, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    GString *pattern = g_string_new(":(glob)");
    append_literal(pattern, folder);
    g_string_append(pattern, wildcard);
    append_literal(pattern, strrchr(name, '.') ?: "");
    return g_string_free(pattern, FALSE);
}

/* Two levels, for such layouts as migrations/NUMBER/up.sql. Not from the root, which every package client lists. */
static GHashTable *listed_patterns(const Watch *watch)
{
    GHashTable *patterns = set_new();
    g_autofree const char **paths = (const char **)g_hash_table_get_keys_as_array(watch->read, NULL);
    for (const char **path = paths; *path; path++) {
        g_autofree char *parent = g_path_get_dirname(*path);
        g_autofree char *above = g_path_get_dirname(parent);
        if (g_hash_table_contains(watch->listed, parent))
            g_hash_table_add(patterns, pattern_for(parent, "/*", *path));
        if (!g_str_equal(above, ".") && g_hash_table_contains(watch->listed, above))
            g_hash_table_add(patterns, pattern_for(above, "/*/*", *path));
    }
    if (watch->lost)
        g_hash_table_add(patterns, g_strdup("."));
    return patterns;
}

static bool append_set(const char *file, GHashTable *set, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree const char **entries = (const char **)g_hash_table_get_keys_as_array(set, NULL);
    for (const char **entry = entries; *entry; entry++)
        g_string_append_len(text, *entry, (gssize)strlen(*entry) + 1);
    auto_fd int fd = open(file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    return fd < 0 ? fail_errno(error, errno, "opening %s", file) : fd_write_all(fd, text->str, text->len, error);
}

static bool run_and_record(char **arguments, int *status, GError **error)
{
    auto_fd int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    g_autoptr(GHashTable) sources = set_new(), opened = set_new(), listed = set_new();
    g_autoptr(GHashTable) folders = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Watch watch = {fd, sources, opened, listed, folders, .lost = fd < 0};
    g_autoptr(GBytes) names = file_read(arguments[0], MAX_SOURCES_BYTES, error);
    if (!names)
        return false;
    watch_sources(&watch, names);
    if (!run_watched(&watch, arguments + 3, status, error))
        return false;
    g_autoptr(GHashTable) patterns = listed_patterns(&watch);
    return append_set(arguments[1], watch.lost ? sources : opened, error) && append_set(arguments[2], patterns, error);
}

int reads_run(char **arguments)
{
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (run_and_record(arguments, &status, &error))
        return status;
    log_error("%s", error->message);
    return CANNOT_RUN;
}
