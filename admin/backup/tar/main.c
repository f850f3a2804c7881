/* thimble-tar: writes or reads the backup that is open as descriptor 3. A failure is printed as JSON.
 *
 *     thimble-tar create STAGE FILES_ROOT    with the members' names on standard input, one to a line
 *     thimble-tar verify
 *     thimble-tar extract FOLDER */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "admin/backup/tar/tar.h"
#include "base/confine/confine.h"
#include "base/error.h"
#include "base/fd.h"

enum { ARCHIVE_FD = 3, MAX_NAMES_BYTES = 256 << 20 };

static bool create(const char *stage, const char *files_root, GError **error)
{
    g_autoptr(GBytes) text = fd_read_all(STDIN_FILENO, MAX_NAMES_BYTES, error);
    if (!text)
        return false;
    g_auto(GStrv) names = g_strsplit(g_bytes_get_data(text, NULL), "\n", -1);
    return tar_write(ARCHIVE_FD, stage, files_root, (const char *const *)names, error);
}

static bool extract(const char *folder, GError **error)
{
    auto_fd int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct statvfs disk;
    if (folder_fd < 0 || fstatvfs(folder_fd, &disk) < 0)
        return fail_errno(error, errno, "opening %s", folder);
    /* The archive is untrusted, and a restore often runs as root. */
    const char *const writable[] = {folder, NULL};
    return confine_self(&(Confinement){.abilities = CONFINE_WRITE_FILES, .writable = writable}, error) &&
           tar_read(ARCHIVE_FD, folder_fd, (uint64_t)disk.f_bavail * disk.f_frsize, error);
}

static bool run(int argc, char **argv, GError **error)
{
    if (argc == 4 && g_str_equal(argv[1], "create"))
        return create(argv[2], argv[3], error);
    if (argc == 2 && g_str_equal(argv[1], "verify"))
        return tar_read(ARCHIVE_FD, -1, UINT64_MAX, error);
    if (argc == 3 && g_str_equal(argv[1], "extract"))
        return extract(argv[2], error);
    return fail(error, ERROR_FAILED, "thimble-tar is run by `thimble backup` and `thimble restore`");
}

int main(int argc, char **argv)
{
    /* Once the command is killed, its folder is a leftover that another command may remove. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* No core file may hold the store's keys. */
    prctl(PR_SET_DUMPABLE, 0);
    g_autoptr(GError) error = NULL;
    if (!run(argc, argv, &error)) {
        json_auto_t *report = error_to_json(error);
        json_dumpfd(report, STDOUT_FILENO, JSON_COMPACT);
    }
    /* Exit handlers, such as a sanitizer's, make system calls that confinement forbids. */
    _exit(error ? 1 : 0);
}
