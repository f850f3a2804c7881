#include "admin/site.h"

#include <arpa/inet.h>

#include "admin/api.h"
#include "admin/metrics.h"
#include "base/embed.h"
#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "bot/agent/agent.h"
#include "bot/config/settings.h"
#include "bot/config/sign_in.h"
#include "bot/policy/authorize.h"
#include "bot/store/files.h"
#include "bot/store/outage.h"

#define API_PREFIX "/api/"
#define UPLOAD_PATH API_PREFIX "file.add"
enum { MAX_JSON_BODY = 1 << 20, MAX_DOCUMENT_BODY = 8 << 20, MAX_ANONYMOUS_BODY = 16384 };

extern const EmbeddedFile admin_page_files[];

static const struct {
    const char *ending, *type;
} media_types[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

unsigned admin_site_status(ErrorCode code)
{
    static const unsigned statuses[] = {
        [ERROR_FAILED] = 500,    [ERROR_INVALID] = 400,   [ERROR_NOT_SIGNED_IN] = 401, [ERROR_PERMISSION_DENIED] = 403,
        [ERROR_NOT_FOUND] = 404, [ERROR_TOO_LARGE] = 413, [ERROR_RATE_LIMITED] = 429,  [ERROR_UNAVAILABLE] = 503,
        [ERROR_TIMED_OUT] = 504, [ERROR_DISK_FULL] = 507};
    return code < G_N_ELEMENTS(statuses) && statuses[code] ? statuses[code] : 409;
}

static void respond_take(WebResponse *response, const char *content_type, GBytes *body)
{
    response->status = 200;
    response->content_type = content_type;
    response->body = body;
}

static GBytes *text_bytes_take(char *text)
{
    return g_bytes_new_take(text, strlen(text));
}

static Url *public_url(const Bot *bot)
{
    g_autofree char *text = setting_text(bot->config, SETTING_public_url);
    return url_parse(text, NULL);
}

static Url *host_as_url(const char *scheme, const char *host)
{
    g_autofree char *text = g_strconcat(scheme, "://", host, NULL);
    return strpbrk(host, "/@?#") ? NULL : url_parse(text, NULL);
}

/* A stranger's name that resolves to us (DNS rebinding) is refused. An address cannot be rebound, whatever its port. */
static bool check_host(const Bot *bot, const WebRequest *request, GError **error)
{
    g_autoptr(Url) asked = host_as_url("http", request->host);
    g_autoptr(Url) public = public_url(bot);
    struct in_addr address;
    if (asked && (url_host_is_loopback(asked->host) || inet_pton(AF_INET, asked->host, &address) == 1 ||
                  (public && g_str_equal(public->host, asked->host))))
        return true;
    return fail(error, ERROR_PERMISSION_DENIED,
                "this server does not answer to the name '%.100s'" NEXT_STEP
                "Behind a reverse proxy, name its address: `thimble config set public_url URL`.",
                request->host);
}

static bool check_origin(const Bot *bot, const WebRequest *request, GError **error)
{
    g_autoptr(Url) origin = url_parse(request->origin, NULL);
    g_autoptr(Url) own = origin ? host_as_url(origin->scheme, request->host) : NULL;
    g_autoptr(Url) public = public_url(bot);
    if (!*request->origin || (own && g_str_equal(origin->origin, own->origin)) ||
        (origin && public && g_str_equal(origin->origin, public->origin)))
        return true;
    return fail(error, ERROR_PERMISSION_DENIED,
                "requests from the site '%.100s' are refused" NEXT_STEP
                "Behind a reverse proxy, name its address: `thimble config set public_url URL`.",
                request->origin);
}

/* A bearer token, not a cookie: cookies are shared by every port of a host, dev servers on localhost included. */
static const char *token_of(const WebRequest *request)
{
    return g_str_has_prefix(request->authorization, "Bearer ") ? request->authorization + strlen("Bearer ") : "";
}

static size_t body_limit(void *data, const WebRequest *request)
{
    Service *service = data;
    g_autofree char *person = sign_in_person(service->bot->store, SIGN_IN_SESSION, token_of(request), NULL);
    if (!person)
        return MAX_ANONYMOUS_BODY;
    if (!authorize(service->bot->config, NULL, ACTION_CONFIGURE, .principal = person))
        return MAX_JSON_BODY;
    if (g_str_equal(request->path, API_PREFIX "skill.add") || g_str_equal(request->path, API_PREFIX "rules.apply") ||
        g_str_equal(request->path, API_PREFIX "rules.parse"))
        return MAX_DOCUMENT_BODY;
    return g_str_equal(request->path, UPLOAD_PATH) ? FILES_MAX_BYTES : MAX_JSON_BODY;
}

static json_t *read_arguments(const WebRequest *request, GError **error)
{
    size_t size = 0;
    const char *body = g_bytes_get_data(request->body, &size);
    if (size == 0 || g_str_equal(request->path, UPLOAD_PATH))
        return json_object();
    if (!g_str_has_prefix(request->content_type, "application/json"))
        return or_null(fail(error, ERROR_INVALID, "the body's type must be application/json"));
    json_auto_t *args = json_parse(body, size, error);
    if (args && !json_is_object(args))
        return or_null(fail(error, ERROR_INVALID, "the body must be a JSON object"));
    return json_steal(&args);
}

static bool serve_api(Service *service, const WebRequest *request, WebResponse *response, GError **error)
{
    if (!request->is_post)
        return fail(error, ERROR_INVALID, "the API takes POST requests only");
    json_auto_t *args = read_arguments(request, error);
    if (!args)
        return false;
    g_autofree char *person = sign_in_person(service->bot->store, SIGN_IN_SESSION, token_of(request), NULL);
    RpcRequest call = {
        .op = request->path + strlen(API_PREFIX), .args = args, .bytes = request->body, .wait = request->wait};
    json_auto_t *result = api_call(service, person, &call, error);
    /* Never under the content's own type: a workspace may have written it. */
    if (result && call.reply_bytes)
        respond_take(response, "application/octet-stream", g_steal_pointer(&call.reply_bytes));
    else if (result)
        respond_take(response, "application/json", text_bytes_take(json_format(result)));
    g_bytes_unref(call.reply_bytes);
    return result != NULL;
}

static bool serve_metrics(Service *service, const WebRequest *request, WebResponse *response, GError **error)
{
    g_autoptr(Url) public = public_url(service->bot);
    bool private = !public && url_host_is_loopback(service->listen->host);
    g_autofree char *person =
        private ? NULL : sign_in_person(service->bot->store, SIGN_IN_METRICS, token_of(request), error);
    if (!private && !person)
        return fail_next_step(error, "Send the token from `thimble metrics token` as a bearer token.");
    char *text = metrics_render(service, request->wait, error);
    if (text)
        respond_take(response, "text/plain; version=0.0.4; charset=utf-8", text_bytes_take(text));
    return text != NULL;
}

/* A person reads the answer, so a refusal is text too. */
static void serve_mcp_redirect(Service *service, const WebRequest *request, WebResponse *response)
{
    g_autoptr(Secret) address = g_strconcat("?", request->query, NULL);
    g_autoptr(GError) error = NULL;
    json_auto_t *result = api_finish_mcp_login(service->bot, THIMBLE, address, request->wait, &error);
    const char *problem = json_get_text(json_object_get(result, "problem"), "reason", NULL);
    char *text = result ? g_strdup_printf("Thimble is signed in to %s. You can close this page.\n%s%s",
                                          json_get_text(result, "name", ""), problem ? "But " : "", problem ?: "")
                        : error_describe(error);
    respond_take(response, "text/plain; charset=utf-8", text_bytes_take(text));
    if (!result)
        response->status = admin_site_status(error_code(error));
}

static bool serve_file(const Bot *bot, const WebRequest *request, WebResponse *response, GError **error)
{
    const char *name = g_str_equal(request->path, "/") ? "index.html" : request->path + (*request->path == '/');
    const EmbeddedFile *file = request->is_post ? NULL : embedded_find(admin_page_files, name);
    for (size_t i = 0; file && i < G_N_ELEMENTS(media_types); i++)
        if (g_str_has_suffix(name, media_types[i].ending))
            respond_take(response, media_types[i].type, g_bytes_new_static(file->data, file->size));
    if (!response->body)
        return fail(error, ERROR_NOT_FOUND, "there is nothing at %.200s", request->path);
    /* The one form that leaves the page is the GitHub App's manifest. */
    g_autoptr(Url) github = g_str_equal(name, "index.html") ? api_github_form_target(bot) : NULL;
    g_string_append_printf(response->headers,
                           "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
                           "img-src 'self' blob:; media-src blob:; connect-src 'self'; base-uri 'none'; "
                           "frame-ancestors 'none'; require-trusted-types-for 'script'; form-action "
                           "%s\r\nReferrer-Policy: same-origin\r\n",
                           github ? github->origin : "'none'");
    return true;
}

static void serve_health(Bot *bot, WebResponse *response)
{
    g_autoptr(GError) outage = NULL;
    const char *word = agent_is_draining(bot->agent)               ? "draining\n"
                       : store_check_writable(bot->store, &outage) ? "ok\n"
                       : error_is(outage, ERROR_DISK_FULL)         ? "disk_full\n"
                       : error_is(outage, ERROR_UNAVAILABLE)       ? "store_locked\n"
                                                                   : "store_unwritable\n";
    respond_take(response, "text/plain", g_bytes_new_static(word, strlen(word)));
    if (!g_str_equal(word, "ok\n"))
        response->status = 503;
}

static bool route(Service *service, const WebRequest *request, WebResponse *response, GError **error)
{
    /* Before the check of the name, since a load balancer uses any. It tells one word. */
    if (g_str_equal(request->path, "/healthz")) {
        serve_health(service->bot, response);
        return true;
    }
    if (!check_host(service->bot, request, error) || !check_origin(service->bot, request, error))
        return false;
    if (g_str_has_prefix(request->path, API_PREFIX))
        return serve_api(service, request, response, error);
    if (g_str_equal(request->path, "/metrics"))
        return serve_metrics(service, request, response, error);
    if (g_str_equal(request->path, MCP_REDIRECT_PATH)) {
        serve_mcp_redirect(service, request, response);
        return true;
    }
    return serve_file(service->bot, request, response, error);
}

static void handle(void *service, const WebRequest *request, WebResponse *response)
{
    g_autoptr(GError) error = NULL;
    if (!route(service, request, response, &error))
        web_respond_error(response, admin_site_status(error_code(error)), error);
}

HttpServer *admin_site_open(Service *service, GError **error)
{
    const WebHandlers handlers = {.body_limit = body_limit, .handle = handle, .data = service};
    HttpServer *server = http_server_open(service->listen->host, service->listen->port, &handlers, error);
    return server ? server
                  : or_null(fail_next_step(error, "Stop what is using that port, or set THIMBLE_LISTEN to another."));
}
