#include "bot/workspaces/guest_script.h"

char *guest_script_text(const EmbeddedFile *scripts, const char *name)
{
    const EmbeddedFile *common = embedded_find(scripts, "common.sh"), *script = embedded_find(scripts, name);
    g_assert(script);
    return g_strconcat(common ? common->data : "", script->data, NULL);
}

bool guest_run_script(Workspaces *workspaces, const WorkspaceRef *workspace, const EmbeddedFile *scripts,
                      const Command *command, CommandResult *result, Wait wait, GError **error)
{
    g_autofree char *text = guest_script_text(scripts, command->script);
    Command whole = *command;
    whole.script = text;
    whole.title = command->title ?: command->script;
    return guest_run(workspaces, workspace, &whole, result, wait, error);
}
