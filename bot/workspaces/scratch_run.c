#include "bot/workspaces/scratch_run.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/config/settings.h"
#include "bot/policy/authorize.h"
#include "bot/workspaces/guest_script.h"
#include "workspace/protocol/layout.h"

enum { CHECK_TIMEOUT_S = 20, MAX_FOLDER_BYTES = 40 };

extern const EmbeddedFile workspaces_scripts[];

bool scratch_run(Workspaces *workspaces, Config *config, const WorkspaceRef *scratch, Command command,
                 CommandResult *result, Wait wait, GError **error)
{
    int64_t most_s = setting_number(config, SETTING_scratch_run_s);
    command.timeout_s = command.timeout_s > 0 ? MIN(command.timeout_s, most_s) : most_s;
    /* NumPy would start a thread for each of the machine's cores, and they count as processes. */
    json_auto_t *env = json_pack("{s:s}", "OMP_NUM_THREADS", "1");
    command.env = env;
    g_autoptr(GError) cause = NULL;
    if (guest_run(workspaces, scratch, &command, result, wait, &cause))
        return true;
    if (error_is(cause, ERROR_WORKSPACE_LOST) && !authorize(config, error, ACTION_WORK, .agent = scratch->agent))
        return false;
    if (!error_is(cause, ERROR_TIMED_OUT) || result->elapsed_ms < most_s * 1000 || !wait_check(wait, NULL))
        return fail_take(error, &cause);
    g_autofree char *duration = text_duration(most_s);
    return fail(error, ERROR_TIMED_OUT,
                "the run was ended after %s, the scratch sandbox's time limit (scratch_run_s)" NEXT_STEP
                "Do less in one run, or ask an admin for `thimble config set scratch_run_s N`.",
                duration);
}

char *scratch_find_full_folder(Workspaces *workspaces, const WorkspaceRef *scratch, Wait wait)
{
    const Command command = {.script = "find_full.sh",
                             .args = (const char *const[]){WORKSPACE_ROOT, "/tmp", WORKSPACE_HOME, "/dev/shm", NULL},
                             .timeout_s = CHECK_TIMEOUT_S};
    g_auto(CommandResult) result = {0};
    bool ran = guest_run_script(workspaces, scratch, workspaces_scripts, &command, &result, wait, NULL);
    return ran && result.output[0] == '/' ? text_one_line(result.output, MAX_FOLDER_BYTES) : NULL;
}
