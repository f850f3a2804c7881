#include "git/repo/repo.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/frame.h"
#include "base/json.h"
#include "base/network_env.h"
#include "base/process.h"

enum { MAX_REF_NAME = 250, EXIT_GRACE_S = 5 };

/* How this machine reaches the network: all that a job inherits. */
static json_t *network_settings(void)
{
    static const NetworkSetting passed[] = {NETWORK_HTTPS_PROXY, NETWORK_NO_PROXY, NETWORK_CA_FILE};
    json_t *settings = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(passed); i++)
        if (network_env_get(passed[i]))
            json_object_set_new(settings, network_variables[passed[i]].name, json_text(network_env_get(passed[i])));
    return settings;
}

static json_t *exchange(int socket_fd, const RepoJob *job, Wait wait, GError **error)
{
    json_auto_t *request = json_pack("{s:s, s:O*, s:s*, s:s*, s:s*, s:s*, s:o*}", "op", job->op, "args", job->args,
                                     "mirror", job->mirror, "quarantine", job->quarantine, "url", job->url, "token",
                                     job->token, "network", job->url ? network_settings() : NULL);
    if (!request)
        return or_null(fail(error, ERROR_INVALID, "the path of the state folder or of the remote is not UTF-8"));
    if (!frame_send(socket_fd, request, NULL, wait, error))
        return NULL;
    for (;;) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(GBytes) bytes = NULL;
        Wait next_heartbeat = wait_within(wait, (double)(job->stall_s + job->slack_s));
        json_auto_t *reply = frame_receive(socket_fd, 0, &bytes, next_heartbeat, &cause);
        if (json_object_get(reply, "result"))
            return json_incref(json_object_get(reply, "result"));
        if (json_object_get(reply, "error"))
            return or_null(fail_from_json(error, json_object_get(reply, "error")));
        if (!wait_check(wait, error))
            return NULL;
        if (error_is(cause, ERROR_TIMED_OUT))
            return or_null(fail(error, ERROR_TIMED_OUT,
                                "git %s made no progress for %" PRId64 " s" NEXT_STEP
                                "Try again. For a slow remote, an admin can raise git_stall_s.",
                                job->op, job->stall_s));
        if (cause)
            return or_null(fail(error, ERROR_FAILED, "the git job for %s ended unexpectedly", job->op));
    }
}

json_t *repo_job_run(const RepoJob *job, Wait wait, GError **error)
{
    auto_fd int ours = -1, theirs = -1;
    if (!socket_pair_open(&ours, &theirs, error))
        return NULL;
    g_autofree char *program = process_helper_path("thimble-git-job");
    const int fds[] = {-1, -1, STDERR_FILENO, theirs, job->file ? *job->file : -1};
    ProcessSpec spec = {.argv = (const char *[]){program, NULL}, .fds = fds, .fd_count = G_N_ELEMENTS(fds)};
    pid_t pid = process_spawn(&spec, error);
    if (pid < 0)
        return NULL;
    fd_close(&theirs);
    json_t *result = exchange(ours, job, wait, error);
    process_wait(pid, NULL, wait_seconds(result ? EXIT_GRACE_S : 0, NULL), NULL);
    return result;
}

Secret *repo_authorization(const char *token)
{
    g_autoptr(Secret) login = g_strconcat(REPO_TOKEN_USER ":", token, NULL);
    g_autoptr(Secret) encoded = g_base64_encode((const guchar *)login, strlen(login));
    return g_strconcat("Authorization: Basic ", encoded, NULL);
}

static bool is_hex(const char *text, size_t length)
{
    return text && strlen(text) == length && strspn(text, "0123456789abcdef") == length;
}

bool repo_is_object_id(const char *text)
{
    return is_hex(text, 40);
}

bool repo_is_lfs_id(const char *text)
{
    return is_hex(text, 64);
}

bool repo_is_ref_name(const char *name)
{
    static const char *const forbidden[] = {"..", "//", "/.", "@{", ".lock/"};
    size_t length = strlen(name);
    if (length == 0 || length > MAX_REF_NAME || strchr("-./", name[0]) || strchr("./", name[length - 1]) ||
        strpbrk(name, " ~^:?*[\\") || g_str_has_suffix(name, ".lock") || g_str_equal(name, "@"))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(forbidden); i++)
        if (strstr(name, forbidden[i]))
            return false;
    for (const char *c = name; *c; c++)
        if (g_ascii_iscntrl(*c))
            return false;
    return true;
}
