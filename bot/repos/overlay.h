/* Repository work in the standard tier: a thread's changes are kept in the store, laid over the mirror, and pushed
 * through the same gate as a workspace's. */
#pragma once
#include "bot/repos/tree.h"
#include "bot/store/workflow_approvals.h"

enum { OVERLAY_MAX_FILE = 4 << 20, OVERLAY_MAX_FILES = 100 };

/* The repository that the call's `repo` names, else the one opened last, else the default. With `ref`, which
 * may be a pull request, as it is there; otherwise as the thread has it: its branch or else its base, with its unpushed
 * changes. */
Tree *overlay_enter(Repos *repos, Context *context, const char *repo, const char *ref, GError **error);

/* Makes the repository the thread's current one, and describes it in the output. */
bool overlay_open(Repos *repos, Context *context, const char *repo, Opening opening, bool discard, GString *out,
                  GError **error);

/* The folder that it has in a workspace, or would have. */
char *overlay_root(const Tree *tree);

/* The path within the repository, or NULL if it lies outside. /workspace/NAME/... means what it does in a workspace. */
char *overlay_path(const Tree *tree, const char *named);

/* `content` NULL removes the file. */
bool overlay_change(Context *context, Tree *tree, const char *path, GBytes *content, GError **error);

/* Commits the changes and pushes the thread's branch, and says so in the output. `message` may be NULL. */
bool overlay_push(Context *context, Tree *tree, const char *message, GString *out, GError **error);

/* Pushes the commit that the approval holds as a pack. Later changes stay unpushed. */
bool overlay_push_approved(Context *context, Tree *tree, const WorkflowApproval *approval, GString *out,
                           GError **error);
