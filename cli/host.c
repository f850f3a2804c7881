#include <errno.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/config/connections.h"
#include "cli/cli.h"
#include "cli/signals.h"
#include "cli/systemd.h"
#include "workspace/cluster/cluster.h"
#include "workspace/cluster/member.h"

enum { CHECK_TIMEOUT_S = 90, MAX_CAPACITY = 10000 };

static bool check_request(const Cli *cli, GError **error)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (cli->environment, name, value) {
        if (connection_is_variable(name))
            log_warn("%s is set, but a host has no use for it: keep tokens and keys off this machine", name);
    }
    int64_t capacity = json_get_int(cli->args, "capacity", 1);
    if (capacity < 1 || capacity > MAX_CAPACITY)
        return fail(error, ERROR_INVALID, "--capacity must be from 1 to %d", MAX_CAPACITY);
    if (cluster_is_configured(cli->environment))
        return true;
    return fail(error, ERROR_NOT_CONFIGURED,
                "THIMBLE_NATS_URL is not set" NEXT_STEP
                "A host joins the service through NATS; docs/hosts.md has the set-up.");
}

static bool run_until_signalled(const MemberSpec *spec, GError **error)
{
    const Signals *signals = signals_watch(error);
    if (!signals || !member_check(spec, wait_seconds(CHECK_TIMEOUT_S, NULL), error))
        return false;
    systemd_notify("READY=1");
    return member_run(spec, signals->first, error);
}

static bool host(Cli *cli, GError **error)
{
    /* This process holds the host's NATS password. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0)
        return fail_errno(error, errno, "protecting this process");
    g_autoptr(Endpoint) endpoint = check_request(cli, error) ? endpoint_read(cli->environment, error) : NULL;
    MemberSpec spec = {endpoint, cli->state_dir, json_get_int(cli->args, "capacity", 0)};
    return endpoint && run_until_signalled(&spec, error);
}

const CliCommand host_commands[] = {
    {"host", .summary = "run workspaces on this machine for a service on another",
     .options =
         OPTIONS({"capacity", OPTION_NUMBER, "N", "workspaces to take at once; by default one for each GiB of memory"}),
     .run = host, .text_only = true, .is_daemon = true},
    {0},
};
