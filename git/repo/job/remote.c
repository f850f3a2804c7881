/* Probe and send. fetch.c has the third operation that speaks to a git remote. */
#include "git/repo/job/local.h"
#include "git/repo/job/refs.h"
#include "git/repo/job/sideband.h"
#include "git/repo/job/transport.h"

#define OUTGOING "refs/thimble/outgoing"

typedef struct {
    Transport transport;
    bool tip_moved;
    git_oid expected_tip;
    Sideband said;
    char *rejection; /* of the pushed ref */
} Session;

static void session_clear(Session *session)
{
    transport_clear(&session->transport);
    g_free(session->rejection);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

static int on_text(const char *text, int length, void *data)
{
    Session *session = data;
    sideband_append(&session->said, text, (size_t)length);
    job_heartbeat();
    return 0;
}

static int on_sent(unsigned done G_GNUC_UNUSED, unsigned all G_GNUC_UNUSED, size_t bytes G_GNUC_UNUSED, void *data)
{
    return job_on_objects(NULL, data);
}

/* The gate decided on one tip. The remote checks the same one again as it updates the ref. */
static int on_negotiation(const git_push_update **updates, size_t count, void *data)
{
    Session *session = data;
    session->tip_moved = count != 1 || !git_oid_equal(&updates[0]->src, &session->expected_tip);
    return session->tip_moved ? GIT_EUSER : 0;
}

static int on_ref_status(const char *ref G_GNUC_UNUSED, const char *status, void *data)
{
    Session *session = data;
    if (status && !session->rejection)
        session->rejection = g_strdup(status);
    return 0;
}

static git_remote_callbacks callbacks_for(Session *session)
{
    git_remote_callbacks callbacks = transport_callbacks(&session->transport);
    callbacks.sideband_progress = on_text;
    callbacks.pack_progress = job_on_packing;
    callbacks.push_transfer_progress = on_sent;
    callbacks.push_negotiation = on_negotiation;
    callbacks.push_update_reference = on_ref_status;
    return callbacks;
}

static bool check_push(Session *session, int result, GError **error)
{
    const char *said = sideband_finish(&session->said);
    if (session->tip_moved)
        return transport_fail_moved(error);
    if (session->rejection)
        return fail(error, ERROR_PUSH_REJECTED, "the remote said: %s%s%s", said, *said ? "\n" : "", session->rejection);
    const Transport *transport = &session->transport;
    g_autoptr(GError) cause = NULL;
    if (transport_check(transport, result, &cause))
        return true;
    long status = transport->refusal;
    if (status == 403)
        return fail(error, ERROR_PUSH_REJECTED,
                    "%s (the repository is archived, or Thimble's credential may not write to it)", cause->message);
    if (status / 100 == 4 && status != 401 && status != 404 && status != 408 && status != 429)
        return fail(error, ERROR_PUSH_REJECTED, "%s", cause->message);
    if (transport->has_posted && (status == 0 || status >= 500))
        return fail(error, ERROR_PUSH_UNKNOWN, "%s%sthe remote gave no answer to the push (%s)", said,
                    *said ? ": " : "", cause->message);
    fail_take(error, &cause);
    return *said ? fail_prefix(error, "%s", said) : false;
}

static json_t *list_local(const Job *job, bool push, GError **error)
{
    g_autoptr(git_repository) repository = local_open(job, push, error);
    return repository ? refs_of(repository, error) : NULL;
}

static json_t *list_over_http(const Job *job, bool push, GError **error)
{
    g_auto(Session) session = {.transport.job = job};
    g_autoptr(git_remote) remote = NULL;
    git_remote_callbacks callbacks = callbacks_for(&session);
    int result = git_remote_create_detached(&remote, job->url);
    if (result == 0)
        result = git_remote_connect(remote, push ? GIT_DIRECTION_PUSH : GIT_DIRECTION_FETCH, &callbacks, NULL, NULL);
    bool connected = push ? check_push(&session, result, error) : transport_check(&session.transport, result, error);
    return connected ? refs_advertised(remote, error) : NULL;
}

json_t *job_probe(const Job *job, GError **error)
{
    bool push = false;
    if (job->args && !members_parse(job->args, MEMBERS({"push", .optional = true, .flag = &push}), error))
        return NULL;
    return (job_remote_is_local(job) ? list_local : list_over_http)(job, push, error);
}

static int upload(Session *session, git_remote *remote, const RefUpdate *update)
{
    git_push_options options = {.version = GIT_PUSH_OPTIONS_VERSION,
                                .pb_parallelism = 1,
                                .callbacks = callbacks_for(session),
                                .proxy_opts = GIT_PROXY_OPTIONS_INIT};
    int result = git_remote_connect(remote, GIT_DIRECTION_PUSH, &options.callbacks, NULL, NULL);
    if (result < 0)
        return result;
    refs_skip_unrelated(session->transport.job, remote, update->ref);
    g_autofree char *spec = g_strdup_printf("%s" OUTGOING ":%s", update->force ? "+" : "", update->ref);
    return git_remote_push(remote, &(git_strarray){&spec, 1}, &options);
}

static json_t *push_over_http(const Job *job, git_repository *quarantine, const RefUpdate *update, GError **error)
{
    g_auto(Session) session = {.transport.job = job, .expected_tip = update->old};
    g_autoptr(git_reference) source = NULL;
    g_autoptr(git_remote) remote = NULL;
    if (!job_check(git_reference_create(&source, quarantine, OUTGOING, &update->commit, 1, NULL), "naming the commit",
                   error) ||
        !transport_check(&session.transport, git_remote_create_anonymous(&remote, quarantine, job->url), error) ||
        !check_push(&session, upload(&session, remote, update), error))
        return NULL;
    return json_pack("{s:o}", "said", json_text(session.said.text));
}

json_t *job_send(const Job *job, GError **error)
{
    RefUpdate update = {0};
    const char *commit = NULL, *old = NULL;
    if (!members_parse(job->args,
                       MEMBERS({"commit", .id = &commit}, {"ref", .text = &update.ref},
                               {"old", .optional = true, .id = &old}, {"force", .flag = &update.force}),
                       error))
        return NULL;
    g_autoptr(git_repository) quarantine = job_open(job->quarantine, error);
    if (!quarantine || !job_parse_id(&update.commit, commit, error) || (old && !job_parse_id(&update.old, old, error)))
        return NULL;
    if (!job_remote_is_local(job))
        return push_over_http(job, quarantine, &update, error);
    return local_push(job, quarantine, &update, error) ? json_pack("{s:s}", "said", "") : NULL;
}
