/* bench-round-trip ROUNDS LOCAL_FOLDER INSTALL_FOLDER: the service's end of the host protocol and nothing else.
 *
 * It waits for one host to join through THIMBLE_NATS_URL, starts a local one, and runs `true` on each in turn. Each
 * round prints two times in seconds: the remote one, then the local one. */
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "workspace/cluster/cluster.h"
#include "workspace/protocol/host_messages.h"
#include "workspace/protocol/host_process.h"

enum { TIMEOUT_S = 45 };

static Rpc *_Atomic remote;

static void on_joined(void *data G_GNUC_UNUSED, const char *host G_GNUC_UNUSED, Rpc *rpc)
{
    remote = rpc_ref(rpc);
}

static void on_lost(void *data G_GNUC_UNUSED, const char *host G_GNUC_UNUSED, const char *reason G_GNUC_UNUSED)
{
}

static int64_t get_timeout(void *data G_GNUC_UNUSED)
{
    return TIMEOUT_S;
}

static bool time_call(Rpc *rpc, const char *op, double *seconds, GError **error)
{
    json_auto_t *args = json_pack("{s:s, s:s}", "workspace", "one", "script", "true");
    if (g_str_equal(op, "workspace.start"))
        json_object_update_new(args, start_request_format(&(StartRequest){.config.limits = LIMITS_NONE}));
    int64_t began = g_get_monotonic_time();
    json_auto_t *result = rpc_call(rpc, op, args, NULL, NULL, wait_seconds(TIMEOUT_S, NULL), error);
    *seconds = (double)(g_get_monotonic_time() - began) / G_USEC_PER_SEC;
    return result && (json_get_int(result, "status", 0) == 0 || fail(error, ERROR_FAILED, "`true` failed"));
}

static bool measure(Rpc *local, int64_t rounds, GError **error)
{
    for (Wait wait = wait_seconds(TIMEOUT_S, NULL); !remote;)
        if (!wait_sleep(0.05, wait, error))
            return fail_prefix(error, "waiting for the host");
    Rpc *sides[] = {remote, local};
    double seconds[2];
    for (int64_t round = -1; round < rounds; round++) {
        for (int turn = 0; turn < 2; turn++) {
            int side = (int)((round + turn) & 1);
            if (!time_call(sides[side], round < 0 ? "workspace.start" : "guest.run", &seconds[side], error))
                return false;
        }
        if (round >= 0)
            printf("%f %f\n", seconds[0], seconds[1]);
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    signal(SIGPIPE, SIG_IGN);
    log_set_quiet();
    json_auto_t *environment = json_object();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        json_object_set_new(environment, *name, json_text(g_getenv(*name)));

    g_autoptr(GError) error = NULL;
    ClusterOptions options = {.joined = on_joined, .lost = on_lost, .timeout_s = get_timeout};
    Cluster *cluster = cluster_open(environment, &options, &error);
    g_autoptr(HostProcess) local = cluster ? host_process_start(argv[2], argv[3], "/", &(RpcOptions){0}, &error) : NULL;
    if (!local || !measure(host_process_rpc(local), g_ascii_strtoll(argv[1], NULL, 10), &error))
        log_error("%s", error->message);
    cluster_close(cluster);
    cluster_free(cluster);
    return error != NULL;
}
