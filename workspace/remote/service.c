#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/fd.h"
#include "workspace/protocol/layout.h"
#include "workspace/remote/remote.h"

/* The service's own deadlines come sooner. */
enum { CALL_S = 24 * 3600, PIECE_BYTES = 1 << 20 };

static Rpc *connect_to_guest(GError **error)
{
    const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = WORKSPACE_SOCKET};
    auto_fd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof address) < 0)
        return or_null(fail_errno(error, errno, "connecting to " WORKSPACE_SOCKET));
    return rpc_start_take(fd_steal(&fd), &(RpcOptions){0}, error);
}

json_t *service_call(const char *op, json_t *args, GBytes *bytes, GBytes **reply_bytes, GError **error)
{
    static Rpc *rpc;
    json_auto_t *taken G_GNUC_UNUSED = args;
    if (!args)
        return or_null(fail(error, ERROR_INVALID, "the name of a repository or a branch is not UTF-8"));
    if (!rpc && !(rpc = connect_to_guest(error)))
        return NULL;
    return rpc_call(rpc, op, args, bytes, reply_bytes, wait_seconds(CALL_S, NULL), error);
}

bool service_download(const char *transfer, int64_t offset, int64_t size, int fd, GError **error)
{
    for (int64_t end = offset + size; offset < end;) {
        g_autoptr(GBytes) piece = NULL;
        json_t *args = json_pack("{s:s, s:I, s:I}", "transfer", transfer, "offset", (json_int_t)offset, "size",
                                 (json_int_t)(end - offset));
        json_auto_t *result = service_call("service.git.read", args, NULL, &piece, error);
        if (!result || !fd_write_all(fd, g_bytes_get_data(piece, NULL), g_bytes_get_size(piece), error))
            return false;
        offset += (int64_t)g_bytes_get_size(piece);
    }
    return true;
}

/* Fills the buffer unless the data ends first: a pipe gives far less at a time than a piece holds. */
static ssize_t read_piece(int fd, char *buffer)
{
    ssize_t size = 0;
    for (ssize_t count; size < PIECE_BYTES && (count = read(fd, buffer + size, (size_t)(PIECE_BYTES - size))) != 0;) {
        if (count < 0 && errno != EINTR)
            return -1;
        size += MAX(count, 0);
    }
    return size;
}

bool service_upload(const char *transfer, int64_t *offset, int fd, GError **error)
{
    g_autofree char *buffer = g_malloc(PIECE_BYTES);
    for (ssize_t size; (size = read_piece(fd, buffer)) != 0; *offset += size) {
        if (size < 0)
            return fail_errno(error, errno, "reading what is to be pushed");
        g_autoptr(GBytes) piece = g_bytes_new_static(buffer, (size_t)size);
        json_t *args = json_pack("{s:s, s:I}", "transfer", transfer, "offset", (json_int_t)*offset);
        json_auto_t *result = service_call("service.git.write", args, piece, NULL, error);
        if (!result)
            return false;
    }
    return true;
}

void service_report(const GError *refusal)
{
    bool for_a_script = remote_is_in_script();
    json_auto_t *json = error_to_json(refusal);
    g_autofree char *text = for_a_script ? json_format(json) : error_describe(refusal);
    fprintf(stderr, "%s%s\n", for_a_script ? "\n::refusal " : "thimble: ", text);
}
