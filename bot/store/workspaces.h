/* The table `workspaces`: which workspaces exist, and whose they are. */
#pragma once
#include "bot/store/store.h"

/* Only a thread's workspace counts towards max_workspaces, may push, and holds work worth saving. */
typedef enum { OWNER_THREAD, OWNER_RECEIPT, OWNER_BASE, OWNER_COMPARISON, OWNER_PROOF, OWNER_MCP } WorkspaceOwner;

/* Beside its own sandbox, a workspace may have a scratch sandbox, or one on a disk that it left on a lost host. */
typedef enum { SANDBOX_OWN, SANDBOX_SCRATCH, SANDBOX_STRANDED } WorkspaceSandbox;

/* Names a workspace, whether or not it has a disk yet. Copy it freely. */
typedef struct {
    int64_t id;
    WorkspaceOwner owner;
    int64_t thread;    /* 0 unless a thread owns it */
    int64_t works_for; /* of any other: the thread that sees its output and whose scope holds in it, or 0 */
    char name[17];     /* 16 random hexadecimal digits */
    char agent[65];    /* whose grants it has */
    WorkspaceSandbox sandbox;
    char host[41];  /* not stored: if set before the first wake, the only host that may take it */
    bool gives_way; /* not stored either: it runs at the lowest priority, and takes no spare */
} WorkspaceRef;

/* Each fails with ERROR_NOT_FOUND if there is none. g_free the result. */
WorkspaceRef *workspace_ref_get(Store *store, int64_t id, GError **error);
WorkspaceRef *workspace_ref_named(Store *store, const char *name, GError **error);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WorkspaceRef, g_free)

/* For any owner but a thread, which gets its workspace as it is stored. */
WorkspaceRef *workspace_ref_add(Store *store, WorkspaceOwner owner, const char *agent, int64_t works_for,
                                GError **error);

/* An array of the ids (int64_t) of that owner's workspaces. Not for OWNER_THREAD. */
GArray *workspace_refs_owned_by(Store *store, WorkspaceOwner owner, GError **error);

/* Also deletes every row about its disk and its checkouts. */
bool workspace_ref_delete(Store *store, int64_t id, GError **error);

/* Marks a thread's workspace for good. The mark also holds in those of its receipts and comparisons. */
G_GNUC_WARN_UNUSED_RESULT bool workspace_ref_note_strangers_code(Store *store, int64_t id, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool workspace_ref_has_strangers_code(Store *store, int64_t id, bool *has, GError **error);
