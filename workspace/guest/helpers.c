#include "workspace/guest/helpers.h"

#include "base/channel.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/lock.h"
#include "workspace/guest/job.h"
#include "workspace/protocol/layout.h"

enum { KEPT_OUTPUT_BYTES = 2000, END_WAIT_S = 4, MAX_REPLY_BYTES = 64 << 20 };

struct Helper {
    const char *prefix, *program, *title;
    pthread_mutex_t lock;
    Job *job;
    Rpc *rpc;
};

static Helper helpers[] = {
    {.prefix = "browser.",
     .program = WORKSPACE_PROGRAMS "/thimble-browser",
     .title = "the browser",
     .lock = PTHREAD_MUTEX_INITIALIZER},
};

Helper *helper_for(const char *op)
{
    for (size_t i = 0; i < G_N_ELEMENTS(helpers); i++)
        if (g_str_has_prefix(op, helpers[i].prefix))
            return &helpers[i];
    return NULL;
}

/* With whatever it left running, such as a Chromium that holds the profile's lock. */
static void end_job(Job *job)
{
    job_end(job, NULL);
    job_wait(job, UNTIL_GONE, wait_seconds(END_WAIT_S, NULL));
}

static void retire(Helper *helper)
{
    if (helper->rpc)
        rpc_close(helper->rpc);
    if (helper->job)
        end_job(helper->job);
    g_clear_pointer(&helper->rpc, rpc_unref);
    g_clear_pointer(&helper->job, job_unref);
}

static bool start(Helper *helper, GError **error)
{
    auto_fd int ours = -1, theirs = -1;
    if (!socket_pair_open(&ours, &theirs, error))
        return false;
    const JobSpec spec = {.argv = (const char *const[]){helper->program, NULL},
                          .directory = WORKSPACE_ROOT,
                          .input_fd = -1,
                          .channel_fd = theirs,
                          .title = helper->title,
                          .output_limit = KEPT_OUTPUT_BYTES};
    helper->job = job_start(&spec, error);
    if (helper->job && job_detach(helper->job, error))
        helper->rpc = rpc_start_take(fd_steal(&ours), &(RpcOptions){.max_bytes = MAX_REPLY_BYTES}, error);
    return helper->rpc != NULL;
}

static Rpc *connect_to(Helper *helper, Job **job, GError **error)
{
    HOLD(&helper->lock);
    if (!helper->rpc || rpc_is_closed(helper->rpc)) {
        retire(helper);
        if (!start(helper, error))
            return or_null(fail_prefix(error, "starting %s", helper->title));
    }
    *job = job_ref(helper->job);
    return rpc_ref(helper->rpc);
}

static bool fail_with_output(const Helper *helper, Job *job, GError **error)
{
    end_job(job);
    json_auto_t *report = job_report(job, OUTPUT_PEEK);
    const char *output = json_get_text(report, "output", "");
    return fail(error, ERROR_UNAVAILABLE, "%s ended with status %d%s%s" NEXT_STEP "Try again: it is started afresh.",
                helper->title, (int)json_get_int(report, "status", 0), *output ? ": " : "", output);
}

json_t *helper_call(Helper *helper, RpcRequest *request, GError **error)
{
    g_autoptr(Job) job = NULL;
    g_autoptr(Rpc) rpc = connect_to(helper, &job, error);
    if (!rpc)
        return NULL;
    g_autoptr(GError) cause = NULL;
    json_t *result =
        rpc_call(rpc, request->op, request->args, request->bytes, &request->reply_bytes, request->wait, &cause);
    if (result)
        return result;
    bool died = error_is(cause, ERROR_UNAVAILABLE) && rpc_is_closed(rpc);
    return or_null(died ? fail_with_output(helper, job, error) : fail_take(error, &cause));
}
