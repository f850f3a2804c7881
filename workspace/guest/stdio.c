/* The one command of a sandbox whose standard input and output the service holds: an MCP server. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/lock.h"
#include "workspace/guest/job.h"
#include "workspace/guest/ops.h"
#include "workspace/protocol/layout.h"
#include "workspace/protocol/message.h"

/* A process that the command leaves behind keeps the pipes open, so its own exit is looked for this often. */
static const double EXIT_POLL_S = 0.2, EXIT_GRACE_S = 1;
enum { MAX_PIECE = 1 << 20, KEPT_ERRORS = 1000 };

/* Counted by reference. The service sends one piece at a time, and receives one at a time. */
typedef struct {
    Job *job;
    int input_fd, output_fd;
} Piped;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Piped *current;

static void piped_clear(void *data)
{
    Piped *piped = data;
    fd_close(&piped->input_fd);
    fd_close(&piped->output_fd);
    g_clear_pointer(&piped->job, job_unref);
}

static void piped_unref(Piped *piped)
{
    g_atomic_rc_box_release_full(piped, piped_clear);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Piped, piped_unref)

static Piped *get_current(GError **error)
{
    HOLD(&lock);
    return current ? g_atomic_rc_box_acquire(current)
                   : or_null(fail(error, ERROR_UNAVAILABLE, "the command is not running"));
}

/* Takes `next`, which may be NULL. Dropping the earlier one closes its input, which is how it is asked to exit. */
static void replace_current(Piped *next, Wait wait)
{
    pthread_mutex_lock(&lock);
    Piped *earlier = current;
    current = next;
    pthread_mutex_unlock(&lock);
    if (!earlier)
        return;
    g_autoptr(Job) job = job_ref(earlier->job);
    piped_unref(earlier);
    job_wait(job, UNTIL_EXIT, wait_within(wait, EXIT_GRACE_S));
    job_end(job, NULL);
    job_wait(job, UNTIL_GONE, wait);
}

typedef struct {
    const char *script;
    json_t *env;
} StdioRequest;

static const Field stdio_fields[] = {
    FIELD(StdioRequest, script, TEXT, REQUIRED),
    FIELD(StdioRequest, env, OBJECT, OPTIONAL),
    {0},
};

json_t *op_stdio_start(void *data G_GNUC_UNUSED, RpcRequest *request, GError **error)
{
    StdioRequest asked = {0};
    g_autoptr(Piped) piped = g_atomic_rc_box_new(Piped);
    *piped = (Piped){.input_fd = -1, .output_fd = -1};
    auto_fd int its_input = -1;
    auto_fd int its_output = -1;
    if (!message_parse(request->args, stdio_fields, &asked, error) ||
        !pipe_open(&its_input, &piped->input_fd, 0, error) || !pipe_open(&piped->output_fd, &its_output, 0, error))
        return NULL;
    fcntl(piped->input_fd, F_SETFL, O_NONBLOCK);
    fcntl(piped->output_fd, F_SETFL, O_NONBLOCK);
    replace_current(NULL, request->wait);
    const JobSpec spec = {.argv = (const char *const[]){"/bin/bash", "-c", asked.script, "bash", NULL},
                          .directory = WORKSPACE_ROOT,
                          .env = asked.env,
                          .input_fd = its_input,
                          .channel_fd = its_output,
                          .channel_is_output = true,
                          .title = asked.script,
                          .output_limit = KEPT_ERRORS};
    if (!(piped->job = job_start(&spec, error)) || !job_detach(piped->job, error))
        return NULL;
    replace_current(g_steal_pointer(&piped), request->wait);
    return json_object();
}

static bool has_exited(Job *job)
{
    json_auto_t *report = job_report(job, OUTPUT_OMIT);
    return json_object_get(report, "status") != NULL;
}

static json_t *report_end(Job *job, Wait wait)
{
    job_wait(job, UNTIL_EXIT, wait_within(wait, EXIT_GRACE_S));
    return json_pack("{s:o}", "ended", job_report(job, OUTPUT_PEEK));
}

static bool await(int fd, short events, Wait wait, GError **error)
{
    return wait_fd(fd, events, wait_within(wait, EXIT_POLL_S), NULL) || wait_check(wait, error);
}

json_t *op_stdio_send(void *data G_GNUC_UNUSED, RpcRequest *request, GError **error)
{
    g_autoptr(Piped) piped = get_current(error);
    if (!piped)
        return NULL;
    size_t size = 0;
    const char *bytes = g_bytes_get_data(request->bytes, &size);
    for (size_t sent = 0; sent < size;) {
        if (has_exited(piped->job))
            return report_end(piped->job, request->wait);
        ssize_t count = write(piped->input_fd, bytes + sent, size - sent);
        if (count < 0 && errno != EAGAIN)
            return report_end(piped->job, request->wait);
        if (count < 0 && !await(piped->input_fd, POLLOUT, request->wait, error))
            return NULL;
        sent += (size_t)MAX(count, 0);
    }
    return json_object();
}

/* Returns whether the pipe is still open. */
static bool drain(int fd, GByteArray *piece)
{
    guint8 buffer[65536];
    ssize_t count = 1;
    while (piece->len + sizeof buffer <= MAX_PIECE && (count = read(fd, buffer, sizeof buffer)) > 0)
        g_byte_array_append(piece, buffer, (guint)count);
    return count != 0;
}

json_t *op_stdio_receive(void *data G_GNUC_UNUSED, RpcRequest *request, GError **error)
{
    g_autoptr(Piped) piped = get_current(error);
    g_autoptr(GByteArray) piece = g_byte_array_new();
    while (piped) {
        /* Asked first, so that nothing which it wrote before its exit is missed. */
        bool had_exited = has_exited(piped->job);
        bool is_open = drain(piped->output_fd, piece);
        if (piece->len > 0) {
            request->reply_bytes = g_byte_array_free_to_bytes(g_steal_pointer(&piece));
            return json_object();
        }
        if (had_exited || !is_open)
            return report_end(piped->job, request->wait);
        if (!await(piped->output_fd, POLLIN, request->wait, error))
            break;
    }
    return NULL;
}

json_t *op_stdio_stop(void *data G_GNUC_UNUSED, RpcRequest *request, GError **error G_GNUC_UNUSED)
{
    replace_current(NULL, request->wait);
    return json_object();
}
