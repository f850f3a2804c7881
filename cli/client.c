/* Reaching the admin API, with or without a running service. */
#include <sys/prctl.h>
#include <sys/resource.h>

#include "admin/api.h"
#include "admin/control.h"
#include "base/error.h"
#include "cli/cli.h"
#include "cli/environment.h"

enum { CONNECT_TIMEOUT_S = 60, CALL_TIMEOUT_S = 3600 };

static void set_up_service_process(void)
{
    /* No other process of this user may read our memory, where the tokens are, and no core file may hold it. */
    prctl(PR_SET_DUMPABLE, 0);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = MAX(files.rlim_cur, MIN(files.rlim_max, 65536));
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

bool cli_connect(Cli *cli, GError **error)
{
    if (!environment_check_user(cli->environment, error))
        return false;
    Wait wait = wait_seconds(CONNECT_TIMEOUT_S, NULL);
    while (!cli->rpc && !cli->service) {
        g_autoptr(GError) cause = NULL;
        cli->rpc = control_connect(cli->state_dir, &cause);
        if (error_is(cause, ERROR_UNAVAILABLE)) {
            g_clear_error(&cause);
            set_up_service_process();
            cli->service = service_open(cli->state_dir, cli->environment, &cause);
        }
        if (cause && !(error_is(cause, ERROR_CONFLICT) && wait_sleep(0.05, wait, NULL)))
            return fail_take(error, &cause);
    }
    return true;
}

void cli_disconnect(Cli *cli)
{
    if (cli->rpc)
        rpc_close(cli->rpc);
    g_clear_pointer(&cli->rpc, rpc_unref);
    g_clear_pointer(&cli->service, service_close);
}

json_t *cli_call_bytes(Cli *cli, const char *route, json_t *args, GBytes *bytes, GBytes **reply_bytes, GError **error)
{
    if (!cli_connect(cli, error))
        return NULL;
    Wait wait = wait_seconds(CALL_TIMEOUT_S, cli->cancel);
    if (cli->rpc)
        return rpc_call(cli->rpc, route, args, bytes, reply_bytes, wait, error);
    if (!service_check_key(cli->service, false, error) || !bot_allow_turns(cli->service->bot, error))
        return NULL;

    g_autoptr(GBytes) sent = bytes ? g_bytes_ref(bytes) : g_bytes_new(NULL, 0);
    json_auto_t *given = args ? json_incref(args) : json_object();
    RpcRequest request = {.op = route, .args = given, .bytes = sent, .wait = wait};
    json_t *result = api_call_from_machine(cli->service, &request, error);
    if (reply_bytes)
        *reply_bytes = g_steal_pointer(&request.reply_bytes);
    g_bytes_unref(request.reply_bytes);
    return result;
}

json_t *cli_call(Cli *cli, const char *route, json_t *args, GError **error)
{
    return cli_call_bytes(cli, route, args, NULL, NULL, error);
}
