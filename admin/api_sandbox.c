/* Routes for the coding sandbox. Each answers with the status that it leaves behind. */
#include "admin/api.h"
#include "base/error.h"
#include "base/json.h"
#include "base/worker.h"
#include "bot/config/settings.h"
#include "bot/policy/budgets.h"
#include "bot/repos/coding.h"
#include "bot/repos/spares/spares.h"
#include "bot/workspaces/lanes.h"
#include "bot/workspaces/workspaces.h"

static const char install_involves[] =
    "The operator runs one command as root. It adds the distribution's Node, Python, git, Chromium and fonts where "
    "they are missing: about 1 GB and a few minutes on a bare machine, seconds otherwise. Each thread's workspace then "
    "takes disk for its checkout and dependencies. Removing the sandbox deletes Thimble's own files; the packages "
    "stay.";

static json_t *describe(ApiCall *call, bool fresh, GError **error)
{
    json_auto_t *budgets = budgets_describe(call->bot->store, call->bot->config, now_ms(), error);
    json_t *status = budgets ? coding_describe(call->bot->repos, fresh, call->wait, error) : NULL;
    const json_t *sessions = json_object_get(budgets, "sessions");
    json_object_set(status, "sessions_this_month", json_object_get(sessions, "used"));
    json_object_set(status, "session_cap", json_object_get(sessions, "limit"));
    g_autofree char *worker = worker_describe();
    json_object_set_new(status, "worker", json_text(worker));
    json_object_set_new(status, "install_involves", json_string(install_involves));
    return status;
}

static json_t *status(ApiCall *call, GError **error)
{
    return describe(call, false, error);
}

static json_t *check(ApiCall *call, GError **error)
{
    return describe(call, true, error);
}

static json_t *clear_spent_switches(ApiCall *call, GError **error)
{
    return coding_clear_spent_switches(call->bot->repos, call->wait, error) ? status(call, error) : NULL;
}

static json_t *installed(ApiCall *call, GError **error)
{
    if (!lanes_installed(call->bot->workspaces, json_object_get(call->args, "logins"), error))
        return NULL;
    return coding_clear_spent_switches(call->bot->repos, call->wait, error) ? check(call, error) : NULL;
}

static json_t *switched(ApiCall *call, GError **error)
{
    spares_reconsider(call->bot->spares);
    return status(call, error);
}

static json_t *request(ApiCall *call, GError **error)
{
    return coding_request(call->bot->repos, call->wait, error) ? status(call, error) : NULL;
}

static json_t *cancel(ApiCall *call, GError **error)
{
    return coding_cancel(call->bot->repos, error) ? switched(call, error) : NULL;
}

static json_t *enable(ApiCall *call, GError **error)
{
    bool confirmed = json_get_bool(call->args, "confirm_ready", false);
    return coding_enable(call->bot->repos, confirmed, call->wait, error) ? switched(call, error) : NULL;
}

static json_t *disable(ApiCall *call, GError **error)
{
    return coding_disable(call->bot->repos, error) ? switched(call, error) : NULL;
}

/* The service's part of `sandbox remove`, which must come first: saving unpushed work needs the installation. */
static json_t *remove_disks(ApiCall *call, GError **error)
{
    json_auto_t *before = clear_spent_switches(call, error);
    if (json_get_bool(before, "enabled", false) && setting_switch(call->bot->config, SETTING_local_workspaces))
        return or_null(fail(error, ERROR_CONFLICT,
                            "the coding sandbox is switched on" NEXT_STEP
                            "Switch it off first: `thimble sandbox disable`."));
    bool removed = before && workspaces_remove_local(call->bot->workspaces, call->wait, error) &&
                   spares_discard(call->bot->spares, NULL, call->wait, error);
    return removed ? status(call, error) : NULL;
}

const ApiRoute sandbox_routes[] = {
    {"sandbox.status", FOR_ADMINS, .run = status, .about = "Show the coding sandbox's status",
     .gives = "the status, with its `code`, what is missing, and this month's sessions"},
    {"sandbox.check", FOR_ADMINS, "", .run = check, .about = "Probe the machine again",
     .gives = "the same as `sandbox.status`"},
    {"sandbox.request", FOR_ADMINS, "", .run = request, .about = "Ask the operator to install the sandbox",
     .gives = "the same as `sandbox.status`"},
    {"sandbox.cancel", FOR_ADMINS, "", .run = cancel, .about = "Withdraw that request, and switch the sandbox off",
     .gives = "the same as `sandbox.status`"},
    {"sandbox.enable", FOR_ADMINS, "", .run = enable, .about = "Switch the sandbox on",
     .gives = "the same as `sandbox.status`",
     .arguments = ARGUMENTS(
         {"confirm_ready", ARG_SWITCH | ARG_REQUIRED, "confirm that the agent may run code here and push branches"})},
    {"sandbox.disable", FOR_ADMINS, "", .run = disable, .about = "Switch the sandbox off at once, keeping its files",
     .gives = "the same as `sandbox.status`"},
    {"sandbox.installing", FOR_MACHINE, .run = clear_spent_switches, .about = "Prepare for `thimble sandbox install`",
     .gives = "the same as `sandbox.status`"},
    {"sandbox.installed", FOR_MACHINE, "image bind browser", .run = installed,
     .about = "Take up what `thimble sandbox install` has installed", .gives = "the same as `sandbox.status`",
     .arguments = ARGUMENTS({"logins", ARG_OBJECT,
                             "the logins that the machine's package clients have, each under its registry's address"},
                            {"image", ARG_TEXT, "the command's `--image`, for the history"},
                            {"bind", ARG_TEXTS, "its `--bind` folders, for the history"},
                            {"browser", ARG_TEXT, "its `--browser`, for the history"})},
    {"sandbox.remove_disks", FOR_MACHINE, "", .run = remove_disks,
     .about = "Save unpushed work and delete this machine's workspace disks, for `thimble sandbox remove`",
     .gives = "the same as `sandbox.status`"},
    {0},
};
