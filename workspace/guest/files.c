/* Reading and writing files. The sandbox is the boundary, so any path that a command could use will do. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/path.h"
#include "workspace/guest/browse.h"
#include "workspace/guest/ops.h"
#include "workspace/protocol/guest_limits.h"
#include "workspace/protocol/message.h"

#define STAGING_FOLDER "/tmp/thimble/staging"

enum { MAX_LINKS = 40 };

/* The arguments of all the operations here. Each has a table of those that it takes. */
typedef struct {
    const char *path, *name, *staged;
    int64_t offset, length;
    json_t *paths;
} FileRequest;

static const Field read_fields[] = {FIELD(FileRequest, path, TEXT, REQUIRED),
                                    FIELD(FileRequest, offset, NUMBER, OPTIONAL),
                                    FIELD(FileRequest, length, NUMBER, OPTIONAL),
                                    {0}};
static const Field stage_fields[] = {
    FIELD(FileRequest, name, TEXT, REQUIRED), FIELD(FileRequest, offset, NUMBER, REQUIRED), {0}};
static const Field write_fields[] = {
    FIELD(FileRequest, path, TEXT, REQUIRED), FIELD(FileRequest, staged, TEXT, OPTIONAL), {0}};
static const Field respell_fields[] = {FIELD(FileRequest, path, TEXT, REQUIRED), {0}};
static const Field missing_fields[] = {FIELD(FileRequest, paths, TEXTS, REQUIRED), {0}};

static bool parse_request(const RpcRequest *request, const Field *fields, FileRequest *out, GError **error)
{
    *out = (FileRequest){.length = GUEST_PIECE_BYTES};
    return message_parse(request->args, fields, out, error) &&
           (!out->path || g_path_is_absolute(out->path) ||
            fail(error, ERROR_INVALID, "the path '%s' is not absolute", out->path));
}

static bool check_regular(const char *path, const struct stat *status, GError **error)
{
    if (S_ISREG(status->st_mode))
        return true;
    return fail(error, ERROR_INVALID, "%s is %s", path, S_ISDIR(status->st_mode) ? "a folder" : "not a regular file");
}

static bool fail_on_path(GError **error, int errnum, const char *doing, const char *path)
{
    if (errnum == EROFS || errnum == EACCES || errnum == ENAMETOOLONG || errnum == ELOOP || errnum == ENOTDIR)
        return fail(error, ERROR_INVALID, "%s %s: %s", doing, path, g_strerror(errnum));
    return fail_errno(error, errnum, "%s %s", doing, path);
}

static GBytes *read_piece(int fd, off_t offset, size_t length)
{
    /* The pages that a short file does not touch cost nothing. Files in /proc do not know their size. */
    g_autofree char *data = g_malloc(length);
    size_t done = 0;
    for (ssize_t count; done < length && (count = pread(fd, data + done, length - done, offset + (off_t)done));) {
        if (count < 0)
            return NULL;
        done += (size_t)count;
    }
    return g_bytes_new_take(g_steal_pointer(&data), done);
}

json_t *op_read(void *data G_GNUC_UNUSED, RpcRequest *request, GError **error)
{
    FileRequest args;
    if (!parse_request(request, read_fields, &args, error))
        return NULL;
    const char *path = args.path;
    /* Non-blocking, or opening a FIFO would hang. */
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return or_null(fail_on_path(error, errno == ENOTDIR ? ENOENT : errno, "reading", path));
    if (!check_regular(path, &status, error))
        return NULL;
    request->reply_bytes = read_piece(fd, args.offset, (size_t)MIN(args.length, GUEST_PIECE_BYTES));
    if (!request->reply_bytes)
        return or_null(fail_on_path(error, errno, "reading", path));
    return json_pack("{s:I}", "size", (json_int_t)status.st_size);
}

static bool write_bytes(int fd, GBytes *bytes, GError **error)
{
    return fd_write_all(fd, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}

static char *staged_path(const char *name)
{
    g_autofree char *safe = g_strcanon(g_strdup(name), G_CSET_a_2_z G_CSET_DIGITS, '_');
    return g_build_filename(STAGING_FOLDER, safe, NULL);
}

/* Pieces gather outside the checkout, so that an upload that is cut off leaves nothing there to be committed. */
json_t *op_stage(void *data G_GNUC_UNUSED, RpcRequest *request, GError **error)
{
    FileRequest args;
    if (!parse_request(request, stage_fields, &args, error))
        return NULL;
    g_autofree char *path = staged_path(args.name);
    g_mkdir_with_parents(STAGING_FOLDER, 0700);
    auto_fd int fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK | (args.offset == 0 ? O_CREAT | O_TRUNC : 0), 0600);
    if (fd < 0 || lseek(fd, args.offset, SEEK_SET) < 0)
        return or_null(fail_on_path(error, errno, "writing", path));
    if (write_bytes(fd, request->bytes, error))
        return json_object();
    unlink(path);
    return NULL;
}

static bool move_staged(const char *name, int target_fd, GError **error)
{
    g_autofree char *path = staged_path(name);
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return fail_on_path(error, errno, "reading", path);
    unlink(path);
    ssize_t count;
    while ((count = sendfile(target_fd, fd, NULL, GUEST_PIECE_BYTES)) > 0)
        continue;
    return count == 0 || fail_errno(error, errno, "copying");
}

/* Writing through a link changes its target, even one that does not exist yet, and keeps the link. */
static char *follow_links(const char *path)
{
    char *current = g_strdup(path);
    for (int i = 0; i < MAX_LINKS; i++) {
        g_autofree char *target = g_file_read_link(current, NULL);
        if (!target)
            break;
        g_autofree char *folder = g_path_get_dirname(current);
        g_free(current);
        current = g_path_is_absolute(target) ? g_steal_pointer(&target) : g_build_filename(folder, target, NULL);
    }
    return current;
}

static bool fill(int fd, const char *staged, GBytes *bytes, const struct stat *old, GError **error)
{
    if ((staged && !move_staged(staged, fd, error)) || !write_bytes(fd, bytes, error))
        return false;
    return !old || fchmod(fd, old->st_mode & ALLPERMS) == 0 || fail_errno(error, errno, "keeping its mode");
}

/* By way of a new file, so that a full disk leaves the old content, and a file watcher never sees half. */
static bool replace(const char *path, const char *staged, GBytes *bytes, const struct stat *old, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *temporary = g_build_filename(folder, ".thimble-XXXXXX", NULL);
    if (g_mkdir_with_parents(folder, 0777) < 0)
        return fail_on_path(error, errno, "making the folder", folder);
    auto_fd int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0)
        return fail_on_path(error, errno, "writing", path);
    bool filled = fill(fd, staged, bytes, old, error) || fail_prefix(error, "%s", path);
    /* A script that is still open for writing cannot be executed. */
    fd_close(&fd);
    if (filled && (rename(temporary, path) == 0 || fail_on_path(error, errno, "replacing", path)))
        return true;
    unlink(temporary);
    return false;
}

json_t *op_write(void *data G_GNUC_UNUSED, RpcRequest *request, GError **error)
{
    FileRequest args;
    if (!parse_request(request, write_fields, &args, error))
        return NULL;
    const char *named = args.path;
    if (g_str_has_suffix(named, "/"))
        return or_null(fail(error, ERROR_INVALID, "%s names a folder", named));
    g_autofree char *path = follow_links(named);
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && errno != ENOENT)
        return or_null(fail_on_path(error, errno, "writing", named));
    if ((exists && !check_regular(named, &old, error)) ||
        !replace(path, args.staged, request->bytes, exists ? &old : NULL, error))
        return NULL;
    return json_pack("{s:b}", "created", !exists);
}

json_t *op_missing(void *data G_GNUC_UNUSED, RpcRequest *request, GError **error)
{
    FileRequest args;
    if (!parse_request(request, missing_fields, &args, error))
        return NULL;
    json_t *missing = json_array();
    size_t index;
    json_t *path;
    struct stat status;
    json_array_foreach (args.paths, index, path)
        if (lstat(json_string_value(path), &status) < 0)
            json_array_append(missing, path);
    return json_pack("{s:o}", "missing", missing);
}

json_t *op_respell(void *data G_GNUC_UNUSED, RpcRequest *request, GError **error)
{
    FileRequest args;
    if (!parse_request(request, respell_fields, &args, error))
        return NULL;
    g_autofree char *path = path_respell(args.path, browse_folder_names, NULL);
    return json_pack("{s:o}", "path", json_text(path));
}
