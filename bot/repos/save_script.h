/* Runs save.sh, which finds a workspace's unpushed work and sends an archive of it. That takes no room on the
 * workspace's disk, and only a piece at a time of the service's memory. */
#pragma once
#include "bot/repos/script.h"

/* Unless the result is `clean`, writes the archive to `path`, atomically and durably; with a NULL `path` it only looks.
 * Work over max_saved_work_mb is ERROR_LIMIT_REACHED. */
ScriptResult *save_script_run(Repos *repos, const WorkspaceRef *workspace, const char *path, Wait wait, GError **error);
