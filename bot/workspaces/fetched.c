#include "bot/workspaces/fetched.h"

#include "base/error.h"
#include "bot/workspaces/allowance.h"
#include "bot/workspaces/internal.h"
#include "bot/workspaces/lanes.h"

/* Longer than the host's own deadline, which gives the better error. */
enum { INSTALL_TIMEOUT_S = 1260 };

static json_t *install_config(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    Host *host = slots_find(workspaces->slots, workspace->id).location.host;
    g_auto(HostInfo) info = host ? host_info(host) : (HostInfo){0};
    json_auto_t *hosts = lane_gateway_hosts(workspaces, info.status.installation, TOOLCHAIN_LANE);
    return workspace_config_format(&(WorkspaceConfig){.hosts = hosts, .limits = allowance_limits(workspaces->config)});
}

json_t *workspace_use_toolchains(Workspaces *workspaces, const WorkspaceRef *workspace, json_t *wanted, bool install,
                                 Wait wait, GError **error)
{
    json_auto_t *config = install ? install_config(workspaces, workspace) : NULL;
    json_auto_t *args = toolchain_request_format(&(ToolchainRequest){wanted, config});
    json_auto_t *reply = workspace_call(workspaces, workspace, "toolchain.use", args, NULL, NULL,
                                        wait_within(wait, install ? INSTALL_TIMEOUT_S : HOST_QUICK_S), error);
    if (!reply)
        return NULL;
    json_t *answers = json_object_get(reply, "answers");
    if (json_array_size(answers) != json_array_size(wanted))
        return or_null(fail(error, ERROR_INVALID, "the host did not answer for each toolchain"));
    for (size_t i = 0; i < json_array_size(answers); i++)
        if (!toolchain_answer_parse(json_array_get(answers, i), &(ToolchainAnswer){0}, error))
            return NULL;
    return json_incref(answers);
}
