/* Runs .sh files that are compiled into the program. A folder keeps its own in scripts/, and embeds them:
 *
 *     thimble_embed(tools tools_scripts ${scripts})       in its CMakeLists.txt
 *     extern const EmbeddedFile tools_scripts[];          in C */
#pragma once
#include "base/embed.h"
#include "bot/workspaces/guest.h"

/* The text of the file `name`, after that of the table's common.sh if it has one. */
char *guest_script_text(const EmbeddedFile *scripts, const char *name);

/* guest_run, but `command->script` is the name of one of `scripts`. That is also the title, unless one is given. */
G_GNUC_WARN_UNUSED_RESULT
bool guest_run_script(Workspaces *workspaces, const WorkspaceRef *workspace, const EmbeddedFile *scripts,
                      const Command *command, CommandResult *result, Wait wait, GError **error);
