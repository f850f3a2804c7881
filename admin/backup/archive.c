#include "admin/backup/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"

#define TAR "/bin/tar"
enum { MAX_COMPLAINT = 400, MAX_NOTE = 16 << 20, MAX_SUMS = 256 << 20 };

static bool run_tar(const char *const *argv, int input, int output, Wait wait, GError **error)
{
    auto_fd int complaints = memfd_create("tar", MFD_CLOEXEC);
    const int fds[] = {input, output < 0 ? complaints : output, complaints};
    pid_t pid = process_spawn(&(ProcessSpec){.argv = argv, .fds = fds, .fd_count = G_N_ELEMENTS(fds)}, error);
    int status = 0;
    if (pid < 0 || !process_wait(pid, &status, wait, error))
        return false;
    if (status == 0)
        return true;
    char said[MAX_COMPLAINT] = "";
    ssize_t count = pread(complaints, said, sizeof said - 1, 0);
    bool full = strstr(said, "No space left") || strstr(said, "Wrote only") || strstr(said, "quota exceeded");
    g_autofree char *line = text_from_bytes(said, count > 0 ? strcspn(said, "\n") : 0);
    return full ? fail(error, ERROR_DISK_FULL, "the disk is full") : fail(error, ERROR_INVALID, "%s", line);
}

static int by_name(const void *one, const void *other)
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
    g_ptr_array_sort(paths, by_name);
    return g_steal_pointer(&paths);
}

static bool add_sum(GString *sums, const char *root, const char *name, Wait wait, GError **error)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    guchar chunk[65536];
    for (ssize_t count; (count = fd < 0 ? -1 : read(fd, chunk, sizeof chunk)) != 0;) {
        if (count < 0)
            return fail_errno(error, errno, "reading %s", path);
        if (!wait_check(wait, error))
            return false;
        g_checksum_update(sum, chunk, count);
    }
    g_string_append_printf(sums, "%s  %s\n", g_checksum_get_string(sum), name);
    return true;
}

static bool add_sums(GString *sums, const char *root, const GPtrArray *names, Wait wait, GError **error)
{
    for (unsigned i = 0; i < names->len; i++)
        if (!add_sum(sums, root, names->pdata[i], wait, error))
            return false;
    return true;
}

static char *sum_up(const char *root, const char *files_root, const GPtrArray *files, Wait wait, GError **error)
{
    g_autoptr(GString) sums = g_string_new(NULL);
    g_autoptr(GPtrArray) saved = archive_list(root, BACKUP_SAVED, NULL, error);
    bool summed = saved && add_sum(sums, root, BACKUP_NOTE, wait, error) &&
                  add_sum(sums, root, BACKUP_STORE, wait, error) && add_sums(sums, root, saved, wait, error) &&
                  add_sums(sums, files_root, files, wait, error);
    return summed ? g_string_free(g_steal_pointer(&sums), FALSE) : NULL;
}

/* On tar's standard input, since there may be more than a command line holds. */
static int open_name_list(const GPtrArray *files, GError **error)
{
    g_autoptr(GString) names = g_string_new(BACKUP_FILES "\n");
    for (unsigned i = 0; i < files->len; i++)
        g_string_append_printf(names, "%s\n", (const char *)files->pdata[i]);
    auto_fd int fd = memfd_create("names", MFD_CLOEXEC);
    return fd_write_all(fd, names->str, names->len, error) && lseek(fd, 0, SEEK_SET) == 0 ? fd_steal(&fd) : -1;
}

bool archive_write(const char *path, const char *stage, const char *files_root, const GPtrArray *files, Wait wait,
                   GError **error)
{
    g_autofree char *sums = sum_up(stage, files_root, files, wait, error);
    g_autofree char *sums_path = g_build_filename(stage, BACKUP_SUMS, NULL);
    if (!sums || !file_write(sums_path, sums, strlen(sums), 0600, error))
        return false;
    auto_fd int names = open_name_list(files, error);
    if (names < 0)
        return false;
    auto_fd int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(error, errno, "making %s", path);
#define SOURCES \
    "--file=-", "--no-unquote", "-C", stage, BACKUP_NOTE, BACKUP_SUMS, BACKUP_STORE, BACKUP_SAVED, "-C", files_root
    const char *create[] = {TAR, "--create", "--hard-dereference", SOURCES, "--no-recursion", "--files-from=-", NULL};
    const char *compare[] = {TAR, "--compare", SOURCES, BACKUP_FILES, NULL};
#undef SOURCES
    if (!run_tar(create, names, fd, wait, error))
        return false;
    if (fsync(fd) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return fail_errno(error, errno, "writing %s", path);
    /* So that the comparison reads the disk, not the cache. */
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    return run_tar(compare, fd, -1, wait, error) || fail_prefix(error, "reading it back");
}

/* Before anything opens it: an archive can hold links and devices. */
static bool accept_member(const char *folder, const char *name, mode_t type, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    if (lstat(path, &status) < 0 || (status.st_mode & S_IFMT) != type || (type == S_IFREG && status.st_nlink != 1))
        return fail(error, ERROR_INVALID, "%s is missing, or not a plain %s", name,
                    type == S_IFREG ? "file" : "folder");
    return chmod(path, type == S_IFREG ? 0600 : 0700) == 0 || fail_errno(error, errno, "protecting %s", path);
}

static GPtrArray *accept_folder(const char *folder, const char *name, GError **error)
{
    g_autoptr(GPtrArray) paths =
        accept_member(folder, name, S_IFDIR, error) ? archive_list(folder, name, NULL, error) : NULL;
    for (unsigned i = 0; paths && i < paths->len; i++)
        if (!accept_member(folder, paths->pdata[i], S_IFREG, error))
            return NULL;
    return g_steal_pointer(&paths);
}

static GBytes *read_member(const char *folder, const char *name, size_t limit, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return accept_member(folder, name, S_IFREG, error) ? file_read(path, limit, error) : NULL;
}

static bool compare_sums(const char *found, const char *listed, GError **error)
{
    g_auto(GStrv) ours = g_strsplit(found, "\n", -1);
    g_auto(GStrv) theirs = g_strsplit(listed, "\n", -1);
    for (size_t i = 0; ours[i]; i++)
        if (g_strcmp0(ours[i], theirs[i]) != 0)
            return g_strv_length(ours) == g_strv_length(theirs) && *ours[i]
                       ? fail(error, ERROR_INVALID, "%s does not match its checksum", strrchr(ours[i], ' ') + 1)
                       : fail(error, ERROR_INVALID, "its files are not those that " BACKUP_SUMS " lists");
    return true;
}

static bool check_members(const char *folder, Wait wait, GError **error)
{
    g_autoptr(GBytes) listed = read_member(folder, BACKUP_SUMS, MAX_SUMS, error);
    g_autoptr(GPtrArray) saved = listed ? accept_folder(folder, BACKUP_SAVED, error) : NULL;
    g_autoptr(GPtrArray) files = saved ? accept_folder(folder, BACKUP_FILES, error) : NULL;
    if (!files || !accept_member(folder, BACKUP_NOTE, S_IFREG, error) ||
        !accept_member(folder, BACKUP_STORE, S_IFREG, error))
        return false;
    g_autofree char *found = sum_up(folder, folder, files, wait, error);
    return found && compare_sums(found, g_bytes_get_data(listed, NULL), error);
}

json_t *archive_unpack(int fd, const char *folder, Wait wait, GError **error)
{
    const char *extract[] = {TAR,
                             "--extract",
                             "--file=-",
                             "--no-same-owner",
                             "--no-same-permissions",
                             "--no-unquote",
                             "-C",
                             folder,
                             BACKUP_NOTE,
                             BACKUP_SUMS,
                             BACKUP_STORE,
                             BACKUP_SAVED,
                             BACKUP_FILES,
                             NULL};
    g_autoptr(GError) cause = NULL;
    bool unpacked = run_tar(extract, fd, -1, wait, &cause);
    /* A later format may have other members, so this comes before any complaint about them. */
    g_autoptr(GBytes) text = read_member(folder, BACKUP_NOTE, MAX_NOTE, NULL);
    json_auto_t *note = text ? json_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), NULL) : NULL;
    if (json_get_int(note, "format", 0) > BACKUP_FORMAT)
        return or_null(fail(error, ERROR_INVALID,
                            "it was written by a newer Thimble (%.40s)" NEXT_STEP
                            "Restore it with that version or a later one.",
                            json_get_text(note, "version", "")));
    if (unpacked && check_members(folder, wait, &cause) &&
        (json_is_object(note) || fail(&cause, ERROR_INVALID, BACKUP_NOTE " cannot be read")))
        return json_steal(&note);
    if (error_is(cause, ERROR_INVALID)) {
        fail_prefix(&cause, "it is damaged, or not a backup");
        fail_next_step(&cause, "Use another backup. One that you compressed must be decompressed first.");
    }
    return or_null(fail_take(error, &cause));
}
