#include "admin/web.h"

#include <arpa/inet.h>
#include <libwebsockets.h>

#include "base/error.h"
#include "base/http/url.h"
#include "base/task.h"

struct Web {
    Service *service;
    struct lws_context *context;
    Cancel *stop;
    Task *task;
};

static int on_http(struct lws *wsi, enum lws_callback_reasons reason, void *session, void *in, size_t size)
{
    if (reason != LWS_CALLBACK_HTTP)
        return lws_callback_http_dummy(wsi, reason, session, in, size);
    bool healthy = g_str_equal(in, "/healthz");
    lws_return_http_status(wsi, healthy ? HTTP_STATUS_OK : HTTP_STATUS_NOT_FOUND, NULL);
    return lws_http_transaction_completed(wsi) ? -1 : 0;
}

static void serve(void *data)
{
    Web *web = data;
    while (!cancel_is_triggered(web->stop) && lws_service(web->context, 0) >= 0)
        continue;
}

Web *web_open(Service *service, const char *listen, GError **error)
{
    static const struct lws_protocols protocols[] = {{.name = "http", .callback = on_http}, {0}};
    g_autofree char *text = g_strconcat("http://", listen, NULL);
    g_autoptr(Url) url = url_parse(text, NULL);
    const char *host = !url ? "" : g_str_equal(url->host, "localhost") ? "127.0.0.1" : url->host;
    struct in_addr address;
    if (!url || inet_pton(AF_INET, host, &address) != 1)
        return or_null(fail(error, ERROR_INVALID, "THIMBLE_LISTEN must be like 127.0.0.1:8470, not '%.100s'", listen));

    lws_set_log_level(0, NULL);
    /* With IPv6 on, libwebsockets would ignore the address and listen on every interface. */
    struct lws_context_creation_info info = {.port = url->port,
                                             .iface = host,
                                             .protocols = protocols,
                                             .gid = -1,
                                             .uid = -1,
                                             .options = LWS_SERVER_OPTION_DISABLE_IPV6 |
                                                        LWS_SERVER_OPTION_FAIL_UPON_UNABLE_TO_BIND};
    struct lws_context *context = lws_create_context(&info);
    if (!context) {
        fail(error, ERROR_UNAVAILABLE, "cannot listen on %s", listen);
        return or_null(fail_next_step(error, "Stop what is using that port, or set THIMBLE_LISTEN to another."));
    }
    Web *web = g_new(Web, 1);
    *web = (Web){.service = service, .context = context, .stop = cancel_new()};
    return web;
}

bool web_start(Web *web, GError **error)
{
    web->task = task_start(serve, web, error);
    return web->task != NULL;
}

void web_close(Web *web)
{
    cancel_trigger(web->stop, NULL);
    lws_cancel_service(web->context);
    task_join(web->task);
    lws_context_destroy(web->context);
    cancel_unref(web->stop);
    g_free(web);
}
