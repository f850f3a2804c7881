/* A stranger's code is that of a fork, or of an author who may not write. From the moment that a thread takes some, its
 * workspace, and those of its receipts and comparisons, get no variables, no private registries, no spare and no
 * shared download cache. */
#pragma once
#include "bot/repos/script.h"
#include "bot/repos/source.h"

/* Call it before such code reaches the thread. The first time, it replaces the disk, on which any of those may have
 * left a trace. It refuses, and changes nothing, while the thread has work that is not pushed. */
G_GNUC_WARN_UNUSED_RESULT bool strangers_admit(Repos *repos, Context *context, GError **error);

/* Takes the variables out of the grant, if it is for such a workspace. */
G_GNUC_WARN_UNUSED_RESULT
bool strangers_withhold(Repos *repos, const WorkspaceRef *workspace, Grant *grant, GError **error);

/* From such a workspace, git reads only the repositories that were opened in it, and public ones. It pushes only
 * during strangers_run_push. */
G_GNUC_WARN_UNUSED_RESULT
bool strangers_check_git(Source *source, const WorkspaceRef *workspace, bool is_push, Wait wait, GError **error);

/* script_run for a push that the model or a person has asked for, in any workspace. */
ScriptResult *strangers_run_push(Repos *repos, const Context *context, const Script *script, GError **error);
