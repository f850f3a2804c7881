#include "bot/repos/changes.h"

#include "base/log.h"
#include "base/token.h"
#include "bot/repos/script.h"
#include "bot/workspaces/guest_script.h"
#include "workspace/protocol/guest_limits.h"

enum { DIFF_TIMEOUT_S = 120, DIFF_OUTPUT_LIMIT = GUEST_MAX_OUTPUT_LIMIT, NOTE_TIMEOUT_S = 30 };

extern const EmbeddedFile repos_scripts[];

bool changes_show(Repos *repos, Context *context, const Checkout *checkout, const char *from, const char *path,
                  const char *request, GString *out, GError **error)
{
    const Command command = {.script = "diff.sh",
                             .args = (const char *[]){from ?: "", path, request, NULL},
                             .directory = checkout->directory,
                             .env = checkout->env,
                             .timeout_s = DIFF_TIMEOUT_S,
                             .output_limit = DIFF_OUTPUT_LIMIT};
    g_auto(CommandResult) result = {0};
    if (!guest_run_script(repos->workspaces, context->workspace, repos_scripts, &command, &result, context->wait,
                          error))
        return false;
    g_autofree char *masked = token_mask_excerpts(result.output);
    g_string_append(out, *masked ? masked : "No differences.");
    return result.status == 0 ||
           fail(error, ERROR_FAILED,
                "git ended with status %d" NEXT_STEP "Check with `git status` that the checkout is whole.",
                result.status);
}

static void note_step(Repos *repos, const Context *context, const Checkout *checkout, const char *action, Wait wait)
{
    WorkspaceOwner owner = context->workspace->owner;
    if (!checkout->grant || (owner != OWNER_THREAD && owner != OWNER_BASE))
        return;
    const Script script = {"note_step.sh", (const char *[]){action, NULL}, checkout->directory,
                           .parts = (const char *[]){"generated.sh", NULL}};
    g_autoptr(GError) error = NULL;
    g_autoptr(ScriptResult) result = script_run(repos, context->workspace, &script, wait, &error);
    if (!result && wait_check(context->wait, NULL))
        log_warn("noting what a step of %s wrote: %s", checkout->grant->name, error->message);
}

void changes_begin_step(Repos *repos, const Context *context, const Checkout *checkout)
{
    note_step(repos, context, checkout, "begin", context->wait);
}

void changes_end_step(Repos *repos, const Context *context, const Checkout *checkout)
{
    note_step(repos, context, checkout, "end", wait_seconds(NOTE_TIMEOUT_S, NULL));
}
