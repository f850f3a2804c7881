#include "admin/backup/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/process.h"

enum { MAX_REPORT_BYTES = 65536, MAX_MANIFEST_BYTES = 16 << 20 };

static int compare_paths(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

GPtrArray *archive_list(const char *root, const char *folder, NameFilter filter, GError **error)
{
    g_autofree char *path = g_build_filename(root, folder, NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (access(path, F_OK) < 0 && errno == ENOENT)
        return g_steal_pointer(&paths);
    g_autoptr(GDir) listing = g_dir_open(path, 0, error);
    if (!listing)
        return NULL;
    for (const char *name; (name = g_dir_read_name(listing));)
        if (!filter || filter(name))
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, compare_paths);
    return g_steal_pointer(&paths);
}

/* Runs thimble-tar (tar/main.c). `first` and `second` are its operands, or NULL. */
static bool run_helper(const char *action, const char *first, const char *second, int input_fd, int archive_fd,
                       Wait wait, GError **error)
{
    auto_fd int report_fd = memfd_create("report", MFD_CLOEXEC);
    if (report_fd < 0)
        return fail_errno(error, errno, "starting thimble-tar");
    g_autofree char *program = process_helper_path("thimble-tar");
    const char *const argv[] = {program, action, first, second, NULL};
    const int fds[] = {input_fd, report_fd, STDERR_FILENO, archive_fd};
    pid_t pid = process_spawn(&(ProcessSpec){.argv = argv, .fds = fds, .fd_count = G_N_ELEMENTS(fds)}, error);
    int status = 0;
    if (pid < 0 || !process_wait(pid, &status, wait, error))
        return false;
    if (status == 0)
        return true;
    char text[MAX_REPORT_BYTES];
    ssize_t count = pread(report_fd, text, sizeof text, 0);
    json_auto_t *report = count > 0 ? json_parse(text, (size_t)count, NULL) : NULL;
    return report ? fail_from_json(error, report)
                  : fail(error, ERROR_FAILED, "thimble-tar ended with status %d", status);
}

static void append_folder(GString *names, const char *folder, const GPtrArray *paths)
{
    g_string_append_printf(names, "\n%s/", folder);
    for (unsigned i = 0; i < paths->len; i++)
        g_string_append_printf(names, "\n%s", (const char *)paths->pdata[i]);
}

/* The names go in a file, since there may be more than a command line holds. */
static bool write_members(int fd, const ArchiveSources *sources, Wait wait, GError **error)
{
    g_autoptr(GString) names = g_string_new(BACKUP_MANIFEST "\n" BACKUP_STORE);
    append_folder(names, BACKUP_SAVED, sources->saved);
    append_folder(names, BACKUP_FILES, sources->files);
    auto_fd int names_fd = memfd_create("names", MFD_CLOEXEC);
    if (names_fd < 0 || pwrite(names_fd, names->str, names->len, 0) != (ssize_t)names->len)
        return fail_errno(error, errno, "listing its files");
    return run_helper("create", sources->stage, sources->files_root, names_fd, fd, wait, error);
}

bool archive_create(const char *path, const ArchiveSources *sources, Wait wait, GError **error)
{
    auto_fd int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(error, errno, "making %s", path);
    if (!write_members(fd, sources, wait, error))
        return false;
    if (fsync(fd) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return fail_errno(error, errno, "writing %s", path);
    /* So that the check reads the disk, not the cache. */
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    return run_helper("verify", NULL, NULL, -1, fd, wait, error) || fail_prefix(error, "reading it back");
}

/* Reads and removes the file, which does not belong in the service's folder. NULL if it is missing or not JSON. */
static json_t *take_manifest(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, BACKUP_MANIFEST, NULL);
    g_autoptr(GBytes) text = file_read(path, MAX_MANIFEST_BYTES, NULL);
    unlink(path);
    return text ? json_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), NULL) : NULL;
}

static bool check_manifest(const json_t *manifest, GError **error)
{
    bool complete =
        json_get_int(manifest, "format", 0) == BACKUP_FORMAT && json_is_string(json_object_get(manifest, "version")) &&
        json_is_integer(json_object_get(manifest, "created_ms")) && json_is_array(json_object_get(manifest, "unsaved"));
    return complete || fail(error, ERROR_INVALID, BACKUP_MANIFEST " cannot be read");
}

json_t *archive_extract(int fd, const char *folder, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    bool extracted = run_helper("extract", folder, NULL, -1, fd, wait, &cause);
    json_auto_t *manifest = take_manifest(folder);
    /* A later format may have other members, so its version is reported rather than those. */
    if (json_get_int(manifest, "format", 0) > BACKUP_FORMAT)
        return or_null(fail(error, ERROR_INVALID,
                            "it was written by a newer Thimble (%.40s)" NEXT_STEP
                            "Restore it with that version or a later one.",
                            json_get_text(manifest, "version", "")));
    if (extracted && check_manifest(manifest, &cause))
        return json_steal(&manifest);
    if (error_is(cause, ERROR_INVALID))
        return or_null(fail(error, ERROR_INVALID,
                            "it is damaged, or not a backup: %s" NEXT_STEP
                            "Use another backup. One that you compressed must be decompressed first.",
                            cause->message));
    return or_null(fail_take(error, &cause));
}
