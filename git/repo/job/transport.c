#include "git/repo/job/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <git2/sys/transport.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/http/http.h"
#include "base/http/url.h"
#include "base/text.h"

/* Some servers speak the smart protocol only to a client whose name begins so. */
#define USER_AGENT ("User-Agent: git/2.0 (thimble/" THIMBLE_VERSION ")")
#define DONE "0009done\n"

enum { MAX_WORDS = 600, FIRST_LINES_BYTES = 2048, FINISH_S = 1 };

typedef struct {
    const char *path, *accept, *content_type; /* a listing has no body, and so no content_type */
} Service;

static const Service services[] = {
    [GIT_SERVICE_UPLOADPACK_LS] = {"info/refs?service=git-upload-pack", "Accept: */*", NULL},
    [GIT_SERVICE_RECEIVEPACK_LS] = {"info/refs?service=git-receive-pack", "Accept: */*", NULL},
    [GIT_SERVICE_UPLOADPACK] = {"git-upload-pack", "Accept: application/x-git-upload-pack-result",
                                "Content-Type: application/x-git-upload-pack-request"},
    [GIT_SERVICE_RECEIVEPACK] = {"git-receive-pack", "Accept: application/x-git-receive-pack-result",
                                 "Content-Type: application/x-git-receive-pack-request"},
};

/* One request. libgit2 writes all of it, and the first read sends it. */
typedef struct {
    git_smart_subtransport_stream stream;
    Transport *transport;
    git_smart_service_t service;
    GString *body;
    int spool; /* has the body of a push, which may be too large for memory */
    HttpRequest request;
    HttpTransfer *transfer;
    GString *unread;      /* at most what one step brought */
    GString *first_lines; /* of a listing */
    char *url;
} Exchange;

typedef struct {
    git_smart_subtransport subtransport;
    Transport *transport;
} Subtransport;

bool transport_fail_moved(GError **error)
{
    return fail(error, ERROR_CONFLICT,
                "the branch moved on the remote during the push" NEXT_STEP "Run `git pull`, then push again.");
}

bool transport_fail_too_large(int64_t max_bytes, GError **error)
{
    g_autofree char *limit = text_size((uint64_t)max_bytes);
    return fail(error, ERROR_TOO_LARGE, "the remote sent more than %s" NEXT_STEP "An admin can raise max_fetch_mb.",
                limit);
}

bool transport_fail_sha256(GError **error)
{
    return fail(error, ERROR_INVALID,
                "the remote is a SHA-256 repository, and those are not supported" NEXT_STEP
                "Grant a repository in git's usual format, SHA-1.");
}

/* What git would show its user, or the message of an API. */
static char *words_of(const HttpResponse *response)
{
    const char *type = http_header(response, "content-type") ?: "text/plain";
    json_auto_t *json = http_json(response);
    const char *plain = g_str_has_prefix(type, "text/plain") ? response->body->str : "";
    g_autofree char *valid = g_utf8_make_valid(json_get_text(json, "message", plain), -1);
    g_autofree char *line = g_strstrip(text_one_line(valid, MAX_WORDS));
    return g_strconcat(*line ? ": " : "", line, NULL);
}

static bool fail_redirect(const HttpResponse *response, GError **error)
{
    g_autoptr(Url) target = url_parse(http_header(response, "location") ?: "", NULL);
    return fail(error, ERROR_UNAVAILABLE,
                "the remote answered %ld, a redirect to %s, which is not followed" NEXT_STEP
                "Grant the repository at its present address.",
                response->status, target ? target->origin : "another path");
}

static bool fail_refused(Transport *transport, const HttpResponse *response, GError **error)
{
    long status = transport->refusal = response->status;
    g_autofree char *words = words_of(response);
    if (status == 401 && transport->job->token)
        return fail(error, ERROR_BAD_CREDENTIALS, "the remote refused Thimble's token%s", words);
    if (status == 401)
        return fail(error, ERROR_NOT_CONFIGURED,
                    "the remote asks for a password, and a grant with a URL has none" NEXT_STEP
                    "Connect the forge, then grant the repository without --url.");
    if (status / 100 == 3)
        return fail_redirect(response, error);
    if (status == 403 || status == 404)
        return fail(error, status == 403 ? ERROR_PERMISSION_DENIED : ERROR_NOT_FOUND,
                    "the remote answered %ld%s" NEXT_STEP
                    "An admin can check the repository's address, and that Thimble's credential reaches it.",
                    status, words);
    return fail(error, ERROR_UNAVAILABLE, "the remote answered %ld%s", status, words);
}

/* A page that asks for a login would reach libgit2 as a malformed line, and so would SHA-256's longer ids. */
static bool check_listing(Exchange *exchange, const char *chunk, size_t size, GError **error)
{
    const char *type = http_header(http_progress(exchange->transfer).response, "content-type") ?: "";
    if (!g_str_has_prefix(type, "application/x-git-"))
        return fail(error, ERROR_INVALID,
                    "what answers there is not git's smart HTTP (its content type is '%.60s')" NEXT_STEP
                    "Use the address that `git clone` takes.",
                    type);
    static const char sign[] = " object-format=sha256";
    GString *lines = exchange->first_lines;
    g_string_append_len(lines, chunk, (gssize)MIN(size, FIRST_LINES_BYTES - lines->len));
    return !memmem(lines->str, lines->len, sign, strlen(sign)) || transport_fail_sha256(error);
}

static bool on_data(void *data, const char *chunk, size_t size, GError **error)
{
    Exchange *exchange = data;
    if (!services[exchange->service].content_type && !check_listing(exchange, chunk, size, error))
        return false;
    g_string_append_len(exchange->unread, chunk, (gssize)size);
    return true;
}

/* libgit2 would offer commits twenty at a time, and stop at the first that the remote knows, even if that is on a
 * branch that shares nothing with what is wanted. So it is shown no refs, and the offers go into its one request. */
static void insert_offers(GString *body, const GArray *offers)
{
    if (!offers || !g_str_has_suffix(body->str, DONE))
        return;
    g_string_truncate(body, body->len - strlen(DONE));
    for (unsigned i = 0; i < offers->len; i++)
        g_string_append_printf(body, "0032have %s\n", git_oid_tostr_s(&g_array_index(offers, git_oid, i)));
    g_string_append(body, DONE);
}

static bool send_request(Exchange *exchange, GError **error)
{
    Transport *transport = exchange->transport;
    const Service *service = &services[exchange->service];
    g_autoptr(Secret) login = transport->job->token ? repo_authorization(transport->job->token) : NULL;
    const char *headers[] = {USER_AGENT, service->accept, service->content_type ?: "Pragma: no-cache", login, NULL};
    HttpRequest *request = &exchange->request;
    /* The size has its limit in the fetch, and the service ends a job that stalls. */
    *request = (HttpRequest){.url = exchange->url,
                             .headers = headers,
                             .max_bytes = SIZE_MAX,
                             .idle_s = G_MAXINT,
                             .on_data = on_data,
                             .data = exchange};
    if (exchange->service == GIT_SERVICE_RECEIVEPACK) {
        request->body_fd = &exchange->spool;
        request->body_size = (size_t)lseek(exchange->spool, 0, SEEK_END);
        request->never_resend = true;
    } else if (exchange->service == GIT_SERVICE_UPLOADPACK) {
        insert_offers(exchange->body, transport->offers);
        request->body = exchange->body->str;
        request->body_size = exchange->body->len;
    }
    transport->has_posted = service->content_type != NULL;
    exchange->transfer = http_start(request, error);
    request->headers = NULL;
    return exchange->transfer != NULL;
}

/* Until there is something to read, or the answer has ended. */
static bool receive(Exchange *exchange, GError **error)
{
    g_autoptr(GError) cause = NULL;
    HttpProgress progress = http_progress(exchange->transfer);
    while (exchange->unread->len == 0 && !progress.has_ended && !cause) {
        int64_t sent = progress.bytes_sent;
        bool stepped = http_step(exchange->transfer, wait_forever(NULL), &cause);
        progress = http_progress(exchange->transfer);
        if (stepped && progress.bytes_sent > sent)
            job_heartbeat();
    }
    /* A server that refuses a push may hang up before it has all of it. */
    if (progress.response->status >= 300)
        return fail_refused(exchange->transport, progress.response, error);
    return !cause || fail_take(error, &cause);
}

static int on_read(git_smart_subtransport_stream *stream, char *buffer, size_t room, size_t *count)
{
    Exchange *exchange = (Exchange *)stream;
    GError **error = &exchange->transport->error;
    if (!*error && (exchange->transfer || send_request(exchange, error)))
        receive(exchange, error);
    /* What came before a failure may be the whole answer. */
    *count = MIN(room, exchange->unread->len);
    memcpy(buffer, exchange->unread->str, *count);
    g_string_erase(exchange->unread, 0, (gssize)*count);
    return *count == 0 && *error ? GIT_ERROR : 0;
}

static int on_write(git_smart_subtransport_stream *stream, const char *bytes, size_t size)
{
    Exchange *exchange = (Exchange *)stream;
    if (exchange->spool >= 0)
        return fd_write_all(exchange->spool, bytes, size, &exchange->transport->error) ? 0 : GIT_ERROR;
    g_string_append_len(exchange->body, bytes, (gssize)size);
    return 0;
}

/* libgit2 stops reading at the last line, and the connection is kept only if the answer's end is read too. */
static void finish_listing(Exchange *exchange)
{
    Wait wait = wait_seconds(FINISH_S, NULL);
    bool goes_on = exchange->service == GIT_SERVICE_UPLOADPACK_LS && exchange->transfer && !exchange->transport->error;
    while (goes_on && exchange->unread->len == 0 && !http_progress(exchange->transfer).has_ended)
        goes_on = http_step(exchange->transfer, wait, NULL);
}

static void on_stream_free(git_smart_subtransport_stream *stream)
{
    Exchange *exchange = (Exchange *)stream;
    finish_listing(exchange);
    http_transfer_free(exchange->transfer);
    fd_close(&exchange->spool);
    g_string_free(exchange->body, TRUE);
    g_string_free(exchange->unread, TRUE);
    g_string_free(exchange->first_lines, TRUE);
    g_free(exchange->url);
    g_free(exchange);
}

static int open_spool(const Job *job, GError **error)
{
    g_autofree char *path = g_build_filename(job->quarantine, "request-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        fail_errno(error, errno, "preparing the push");
    unlink(path);
    return fd;
}

static int on_action(git_smart_subtransport_stream **out, git_smart_subtransport *subtransport, const char *url,
                     git_smart_service_t service)
{
    Transport *transport = ((Subtransport *)subtransport)->transport;
    int spool = -1;
    if (service == GIT_SERVICE_RECEIVEPACK && (spool = open_spool(transport->job, &transport->error)) < 0)
        return GIT_ERROR;
    Exchange *exchange = g_new(Exchange, 1);
    *exchange = (Exchange){.stream = {subtransport, on_read, on_write, on_stream_free},
                           .transport = transport,
                           .service = service,
                           .body = g_string_new(NULL),
                           .spool = spool,
                           .unread = g_string_new(NULL),
                           .first_lines = g_string_new(NULL),
                           .url = g_build_path("/", url, services[service].path, NULL)};
    *out = &exchange->stream;
    return 0;
}

static int on_close(git_smart_subtransport *subtransport G_GNUC_UNUSED)
{
    return 0;
}

static void on_free(git_smart_subtransport *subtransport)
{
    g_free(subtransport);
}

static int new_subtransport(git_smart_subtransport **out, git_transport *owner G_GNUC_UNUSED, void *transport)
{
    Subtransport *made = g_new(Subtransport, 1);
    *made = (Subtransport){{on_action, on_close, on_free}, transport};
    *out = &made->subtransport;
    return 0;
}

static int new_transport(git_transport **out, git_remote *owner, void *transport)
{
    return git_transport_smart(
        out, owner, &(git_smart_subtransport_definition){.callback = new_subtransport, .rpc = 1, .param = transport});
}

void transport_clear(Transport *transport)
{
    g_clear_error(&transport->error);
}

git_remote_callbacks transport_callbacks(Transport *transport)
{
    return (git_remote_callbacks){
        .version = GIT_REMOTE_CALLBACKS_VERSION, .transport = new_transport, .payload = transport};
}

bool transport_check(const Transport *transport, int result, GError **error)
{
    if (result >= 0)
        return true;
    const git_error *last = git_error_last();
    g_autoptr(GError) own = transport->error ? g_error_copy(transport->error) : NULL;
    if (own)
        return fail_take(error, &own);
    if (last && last->klass == GIT_ERROR_NET)
        return fail(error, ERROR_UNAVAILABLE, "the remote: %s", last->message);
    return job_check(result, "the remote", error);
}
