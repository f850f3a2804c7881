/* The operations that speak to a git remote: probe, fetch and send. */
#include <errno.h>
#include <ftw.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/http/url.h"
#include "base/network_env.h"
#include "base/text.h"
#include "git/repo/job/refs.h"
#include "git/repo/job/sideband.h"

#define OUTGOING "refs/thimble/outgoing"

typedef struct {
    const Job *job;
    bool offered_token, token_refused, tip_moved, too_large;
    bool sending;      /* the remote may have had the whole push */
    int64_t max_bytes; /* of a fetch */
    git_oid expected_tip;
    Sideband said;
    char *rejection; /* of the pushed ref */
} Session;

static void session_clear(Session *session)
{
    g_free(session->rejection);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

static int on_credentials(git_credential **out, const char *url, const char *user G_GNUC_UNUSED, unsigned allowed,
                          void *data)
{
    Session *session = data;
    const Job *job = session->job;
    session->token_refused = session->offered_token || !job->token || !url_same_origin(url, job->url) ||
                             !(allowed & GIT_CREDENTIAL_USERPASS_PLAINTEXT);
    session->offered_token = true;
    return session->token_refused ? GIT_EAUTH : git_credential_userpass_plaintext_new(out, REPO_TOKEN_USER, job->token);
}

static int on_text(const char *text, int length, void *data)
{
    Session *session = data;
    sideband_append(&session->said, text, (size_t)length);
    job_heartbeat();
    return 0;
}

static int on_received(const git_indexer_progress *progress, void *data)
{
    Session *session = data;
    session->too_large = progress->received_bytes > (uint64_t)session->max_bytes;
    return session->too_large ? GIT_EUSER : job_on_objects(progress, data);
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
    session->sending = !session->tip_moved;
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
    return (git_remote_callbacks){
        .version = GIT_REMOTE_CALLBACKS_VERSION,
        .credentials = on_credentials,
        .sideband_progress = on_text,
        .transfer_progress = job_on_objects,
        .pack_progress = job_on_packing,
        .push_transfer_progress = on_sent,
        .push_negotiation = on_negotiation,
        .push_update_reference = on_ref_status,
        .payload = session,
    };
}

static git_proxy_options proxy_for(const Job *job)
{
    g_autoptr(Url) url = url_parse(job->url, NULL);
    bool direct = !url || url_host_is_loopback(url->host);
    return (git_proxy_options){.version = GIT_PROXY_OPTIONS_VERSION, .type = direct ? GIT_PROXY_NONE : GIT_PROXY_AUTO};
}

/* libgit2 repeats an address that it cannot use, password and all. */
static bool mentions_proxy(const char *message)
{
    const char *proxy = network_env_get(NETWORK_HTTPS_PROXY);
    return proxy && strstr(message, proxy);
}

static bool check_remote(const Session *session, int result, GError **error)
{
    if (result >= 0)
        return true;
    const git_error *last = git_error_last();
    if (session->token_refused && session->job->token)
        return fail(error, ERROR_BAD_CREDENTIALS, "the remote refused Thimble's token");
    if (session->token_refused)
        return fail(error, ERROR_NOT_CONFIGURED,
                    "the remote asks for a password, and a grant with a URL has none" NEXT_STEP
                    "Connect the forge, then grant the repository without --url.");
    if (last && mentions_proxy(last->message)) {
        return fail(error, ERROR_NOT_CONFIGURED,
                    "git cannot use the proxy that https_proxy names" NEXT_STEP
                    "The operator can set it to http://[USER:PASSWORD@]HOST:PORT.");
    }
    if (last && (last->klass == GIT_ERROR_NET || last->klass == GIT_ERROR_HTTP || last->klass == GIT_ERROR_SSL))
        return fail(error, ERROR_UNAVAILABLE, "the remote: %s", last->message);
    return job_check(result, "the remote", error);
}

/* A remote without commits advertises no HEAD, but a local one can be asked. */
static json_t *unborn_head(const Job *job)
{
    g_autoptr(git_repository) repository = job_remote_is_local(job) ? job_open(job->url, NULL) : NULL;
    g_autoptr(git_reference) head = NULL;
    if (!repository || git_reference_lookup(&head, repository, "HEAD") < 0)
        return json_null();
    return json_text(git_reference_symbolic_target(head));
}

static json_t *advertised_head(const Job *job, git_remote *remote)
{
    g_auto(git_buf) name = GIT_BUF_INIT;
    return git_remote_default_branch(&name, remote) == 0 ? json_text(name.ptr) : unborn_head(job);
}

static int connect_remote(Session *session, git_remote *remote, git_direction direction)
{
    git_remote_connect_options options = {.version = GIT_REMOTE_CONNECT_OPTIONS_VERSION,
                                          .callbacks = callbacks_for(session),
                                          .proxy_opts = proxy_for(session->job),
                                          .follow_redirects = GIT_REMOTE_REDIRECT_NONE};
    return git_remote_connect_ext(remote, direction, &options);
}

json_t *job_probe(const Job *job, GError **error)
{
    g_auto(Session) session = {.job = job};
    g_autoptr(git_remote) remote = NULL;
    if (!check_remote(&session, git_remote_create_detached(&remote, job->url), error) ||
        !check_remote(&session, connect_remote(&session, remote, GIT_DIRECTION_FETCH), error))
        return NULL;
    return json_pack("{s:o}", "head", advertised_head(job, remote));
}

static int remove_leftover(const char *path, const struct stat *status G_GNUC_UNUSED, int type, struct FTW *place)
{
    const char *name = path + place->base;
    if (type == FTW_F && (g_str_has_suffix(name, ".lock") || g_str_has_prefix(name, "pack_git2_") ||
                          g_str_has_suffix(name, ".idx_lock")))
        unlink(path);
    return 0;
}

/* The service runs one fetch or tidy at a time on a mirror, so any lock or half pack is a dead job's. */
json_t *job_tidy(const Job *job, GError **error G_GNUC_UNUSED)
{
    static const char *const folders[] = {"objects/pack", "refs"};
    static const char *const files[] = {"packed-refs.lock", "config.lock", "HEAD.lock", "FETCH_HEAD.lock"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(job->mirror, folders[i], NULL);
        nftw(path, remove_leftover, 16, FTW_PHYS);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(job->mirror, files[i], NULL);
        unlink(path);
    }
    return json_object();
}

static bool download(Session *session, git_remote *remote, GError **error)
{
    char *specs[] = {"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"};
    git_fetch_options options = {.version = GIT_FETCH_OPTIONS_VERSION,
                                 .callbacks = callbacks_for(session),
                                 .download_tags = GIT_REMOTE_DOWNLOAD_TAGS_NONE,
                                 .proxy_opts = proxy_for(session->job),
                                 .follow_redirects = GIT_REMOTE_REDIRECT_NONE};
    options.callbacks.transfer_progress = on_received;
    int result = git_remote_download(remote, &(git_strarray){specs, 2}, &options);
    if (result < 0 && session->too_large) {
        g_autofree char *limit = text_size((uint64_t)session->max_bytes);
        return fail(error, ERROR_TOO_LARGE, "the remote sent more than %s" NEXT_STEP "An admin can raise max_fetch_mb.",
                    limit);
    }
    return check_remote(session, result, error);
}

json_t *job_fetch(const Job *job, GError **error)
{
    g_auto(Session) session = {.job = job};
    if (!members_parse(job->args, MEMBERS({"max_bytes", .size = &session.max_bytes}), error))
        return NULL;
    json_decref(job_tidy(job, NULL));
    g_autoptr(git_repository) mirror = job_open(job->mirror, NULL);
    if (!mirror && !(mirror = job_create(job->mirror, error)))
        return NULL;
    g_autoptr(git_remote) remote = NULL;
    if (!refs_keep_newest(job, mirror, error) ||
        !check_remote(&session, git_remote_create_anonymous(&remote, mirror, job->url), error) ||
        !download(&session, remote, error))
        return NULL;
    json_t *refs = refs_update(job, mirror, remote, error);
    if (!refs)
        return NULL;
    job_merge_packs(job, mirror);
    return json_pack("{s:o, s:o}", "head", advertised_head(job, remote), "refs", refs);
}

static bool check_push(Session *session, int result, GError **error)
{
    const char *said = sideband_finish(&session->said);
    const git_error *last = git_error_last();
    if (session->tip_moved)
        return fail(error, ERROR_CONFLICT,
                    "the branch moved on the remote during the push" NEXT_STEP "Run `git pull`, then push again.");
    if (session->rejection)
        return fail(error, ERROR_PUSH_REJECTED, "the remote said: %s%s%s", said, *said ? "\n" : "", session->rejection);
    if (result < 0 && last && strstr(last->message, "status code: 403"))
        return fail(error, ERROR_PUSH_REJECTED,
                    "the remote answered 403: the repository is archived, or Thimble's credential may not write to it");
    if (result < 0 && session->sending && !session->token_refused)
        return fail(error, ERROR_PUSH_UNKNOWN, "%s%sthe remote gave no answer to the push (%s)", said,
                    *said ? ": " : "", last ? last->message : "the connection ended");
    if (!check_remote(session, result, error))
        return *said ? fail_prefix(error, "%s", said) : false;
    return true;
}

static bool check_writable(const Job *job, GError **error)
{
    g_autofree char *objects = g_build_filename(job->url, "objects", NULL);
    if (!job_remote_is_local(job) || access(objects, W_OK) == 0 || errno != EACCES)
        return true;
    return fail(error, ERROR_PERMISSION_DENIED,
                "git runs as user %u, who cannot write to %s" NEXT_STEP "The operator can run: chown -R %u %s",
                getuid(), job->url, getuid(), job->url);
}

typedef struct {
    const char *commit, *ref, *old;
    bool force;
} SendArgs;

static int upload(Session *session, git_remote *remote, const SendArgs *args)
{
    int result = connect_remote(session, remote, GIT_DIRECTION_PUSH);
    if (result < 0)
        return result;
    refs_skip_unrelated(session->job, remote, args->ref);
    g_autofree char *spec = g_strdup_printf("%s" OUTGOING ":%s", args->force ? "+" : "", args->ref);
    git_push_options options = {.version = GIT_PUSH_OPTIONS_VERSION,
                                .pb_parallelism = 1,
                                .callbacks = callbacks_for(session),
                                .proxy_opts = proxy_for(session->job),
                                .follow_redirects = GIT_REMOTE_REDIRECT_NONE};
    return git_remote_push(remote, &(git_strarray){&spec, 1}, &options);
}

json_t *job_send(const Job *job, GError **error)
{
    g_auto(Session) session = {.job = job};
    SendArgs args = {0};
    if (!members_parse(job->args,
                       MEMBERS({"commit", .id = &args.commit}, {"ref", .text = &args.ref},
                               {"old", .optional = true, .id = &args.old}, {"force", .flag = &args.force}),
                       error))
        return NULL;
    git_oid commit;
    g_autoptr(git_reference) source = NULL;
    g_autoptr(git_remote) remote = NULL;
    g_autoptr(git_repository) quarantine = job_open(job->quarantine, error);
    if (!quarantine || !check_writable(job, error) ||
        (args.old && !job_parse_id(&session.expected_tip, args.old, error)) ||
        !job_parse_id(&commit, args.commit, error) ||
        !job_check(git_reference_create(&source, quarantine, OUTGOING, &commit, 1, NULL), "naming the commit", error) ||
        !check_remote(&session, git_remote_create_anonymous(&remote, quarantine, job->url), error))
        return NULL;
    if (!check_push(&session, upload(&session, remote, &args), error))
        return NULL;
    return json_pack("{s:o}", "said", json_text(session.said.text));
}
