#include "bot/repos/transfers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "workspace/protocol/layout.h"

enum { MAX_PER_THREAD = 16, ABANDONED_MS = 600 * 1000 };

static void transfer_clear(void *data)
{
    Transfer *transfer = data;
    g_free(transfer->id);
    g_free(transfer->repo);
    fd_close(&transfer->fd);
}

void transfer_unref(Transfer *transfer)
{
    g_atomic_rc_box_release_full(transfer, transfer_clear);
}

static void drop_old(GQueue *newest_first, int64_t workspace, unsigned keep)
{
    unsigned own = 0;
    for (GList *link = newest_first->head, *next; link; link = next) {
        Transfer *transfer = link->data;
        next = link->next;
        if ((transfer->workspace == workspace && ++own > keep) || now_ms() - transfer->used_ms > ABANDONED_MS) {
            g_queue_delete_link(newest_first, link);
            transfer_unref(transfer);
        }
    }
}

Transfer *transfer_new(Repos *repos, const WorkspaceRef *workspace, const char *repo, GError **error)
{
    g_autofree char *path = g_build_filename(repos->service_folder, "transfer-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        return or_null(fail_errno(error, errno, "making a file for a pack"));
    unlink(path);
    Transfer *transfer = g_atomic_rc_box_new(Transfer);
    *transfer = (Transfer){text_random_hex(12), workspace->id, g_strdup(repo), fd, now_ms()};
    HOLD(&repos->lock);
    drop_old(&repos->transfers, workspace->id, MAX_PER_THREAD - 1);
    g_queue_push_head(&repos->transfers, g_atomic_rc_box_acquire(transfer));
    return transfer;
}

Transfer *transfer_find(Repos *repos, const WorkspaceRef *workspace, const char *id, GError **error)
{
    HOLD(&repos->lock);
    for (GList *link = repos->transfers.head; link; link = link->next) {
        Transfer *transfer = link->data;
        if (transfer->workspace != workspace->id || !g_str_equal(transfer->id, id))
            continue;
        transfer->used_ms = now_ms();
        return g_atomic_rc_box_acquire(transfer);
    }
    return or_null(fail(error, ERROR_LIMIT_REACHED,
                        "the transfer was dropped: a workspace may have %d at once" NEXT_STEP
                        "Try again with fewer git commands at once.",
                        MAX_PER_THREAD));
}

void transfer_end(Repos *repos, Transfer *transfer)
{
    HOLD(&repos->lock);
    if (g_queue_remove(&repos->transfers, transfer))
        transfer_unref(transfer);
}

void transfers_end_all(Repos *repos, const WorkspaceRef *workspace)
{
    HOLD(&repos->lock);
    drop_old(&repos->transfers, workspace->id, 0);
}

int64_t transfer_size(const Transfer *transfer)
{
    struct stat status;
    return fstat(transfer->fd, &status) == 0 ? status.st_size : 0;
}

static int64_t held_by_workspace(Repos *repos, int64_t workspace)
{
    int64_t total = 0;
    HOLD(&repos->lock);
    for (GList *link = repos->transfers.head; link; link = link->next)
        if (((Transfer *)link->data)->workspace == workspace)
            total += transfer_size(link->data);
    return total;
}

bool transfer_write(Repos *repos, const Transfer *transfer, int64_t offset, GBytes *piece, GError **error)
{
    size_t size = 0;
    const char *data = g_bytes_get_data(piece, &size);
    int64_t limit_mb = setting_number(repos->config, SETTING_max_push_mb);
    if (offset != transfer_size(transfer))
        return fail(error, ERROR_INVALID, "a piece of the push is out of order");
    if (held_by_workspace(repos, transfer->workspace) + (int64_t)size > limit_mb << 20)
        return fail(error, ERROR_TOO_LARGE,
                    "the push is larger than %" PRId64 " MiB (max_push_mb)" NEXT_STEP
                    "Push fewer commits at a time, or ask an admin to raise max_push_mb.",
                    limit_mb);
    ssize_t count = pwrite(transfer->fd, data, size, offset);
    return count == (ssize_t)size || fail_errno(error, count < 0 ? errno : ENOSPC, "storing the push");
}

GBytes *transfer_read(const Transfer *transfer, int64_t offset, int64_t size, GError **error)
{
    size_t most = (size_t)CLAMP(size, 1, TRANSFER_PIECE_BYTES);
    g_autofree char *data = g_malloc(most);
    ssize_t count = pread(transfer->fd, data, most, offset);
    if (count <= 0)
        return or_null(fail_errno(error, count < 0 ? errno : ERANGE, "reading a pack"));
    return g_bytes_new_take(g_steal_pointer(&data), (size_t)count);
}
