/* Packs and LFS objects on their way into or out of a workspace, each in a file that has no name. */
#pragma once
#include "bot/repos/state.h"

enum { TRANSFER_PIECE_BYTES = 4 << 20 };

typedef struct {
    char *id;
    int64_t workspace;
    char *repo; /* the grant that every use must still hold */
    int fd;
    int64_t used_ms;
} Transfer;

/* Drops transfers that were abandoned, and the thread's oldest if it has too many. */
Transfer *transfer_new(Repos *repos, const WorkspaceRef *workspace, const char *repo, GError **error);
Transfer *transfer_find(Repos *repos, const WorkspaceRef *workspace, const char *id, GError **error);

/* It can no longer be found; its file goes with the last reference. */
void transfer_end(Repos *repos, Transfer *transfer);
void transfers_end_all(Repos *repos, const WorkspaceRef *workspace);

void transfer_unref(Transfer *transfer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Transfer, transfer_unref)

int64_t transfer_size(const Transfer *transfer);
bool transfer_write(Repos *repos, const Transfer *transfer, int64_t offset, GBytes *piece, GError **error);
GBytes *transfer_read(const Transfer *transfer, int64_t offset, int64_t size, GError **error);
