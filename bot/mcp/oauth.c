#include "bot/mcp/oauth.h"

#include <string.h>

#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/text.h"
#include "workspace/gateway/address.h"

enum { MAX_ANSWER = 256 << 10, MAX_QUOTE = 300 };

bool oauth_host_is_named(const McpLogin *login, const char *host)
{
    g_autoptr(Url) server = url_parse(login->url, NULL);
    return (login->trusted_host && g_ascii_strcasecmp(login->trusted_host, host) == 0) ||
           (server &&
            (g_str_equal(server->host, host) || (url_host_is_loopback(server->host) && url_host_is_loopback(host))));
}

bool oauth_check_public(const char *host, const char *text, GError **error)
{
    Address address;
    const char *objection = address_parse(text, &address) ? address_objection(&address, false) : "an unknown address";
    return !objection || fail(error, ERROR_HOST_NOT_ALLOWED,
                              "the server names %s, which has %s" NEXT_STEP
                              "If that is your own authorization server, sign in with `--auth-host %s`.",
                              host, objection, host);
}

static HttpResponse *send_guarded(const McpLogin *login, HttpRequest request, Wait wait, GError **error)
{
    g_autoptr(Url) url = url_parse_safe(request.url, error);
    if (!url)
        return or_null(fail_prefix(error, "an address that the server names"));
    if (url->has_login)
        return or_null(fail(error, ERROR_INVALID, "an address that the server names holds a login"));
    request.max_bytes = MAX_ANSWER;
    request.check_address = oauth_host_is_named(login, url->host) ? NULL : oauth_check_public;
    return http_send(&request, wait, error);
}

HttpResponse *oauth_fetch(const McpLogin *login, const char *url, const json_t *body, Wait wait, GError **error)
{
    g_autofree char *text = body ? json_format(body) : NULL;
    const char *const headers[] = {"Accept: application/json", body ? "Content-Type: application/json" : NULL, NULL};
    HttpRequest request = {.url = url, .headers = headers, .body = text, .body_size = text ? strlen(text) : 0};
    return send_guarded(login, request, wait, error);
}

void oauth_form_add(GString *form, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(form, "%s%s=", form->len ? "&" : "", name);
    g_string_append_uri_escaped(form, value, NULL, FALSE);
}

char *oauth_describe_error(const char *code, const char *description)
{
    g_autofree char *text = g_strjoin(": ", code ?: "no reason", description, NULL);
    g_autofree char *valid = text_from_bytes(text, strlen(text)), *masked = secret_mask(valid);
    return text_one_line(masked, MAX_QUOTE);
}

/* Returns a header, or puts the client in the form. */
static Secret *authenticate_client(const McpLogin *login, GString *form)
{
    if (g_strcmp0(login->auth_method, "client_secret_basic") == 0 && login->client_secret) {
        g_autoptr(Secret) id = g_uri_escape_string(login->client_id, NULL, FALSE);
        g_autoptr(Secret) secret = g_uri_escape_string(login->client_secret, NULL, FALSE);
        g_autoptr(Secret) pair = g_strconcat(id, ":", secret, NULL);
        g_autoptr(Secret) encoded = g_base64_encode((const guchar *)pair, strlen(pair));
        return g_strconcat("Authorization: Basic ", encoded, NULL);
    }
    oauth_form_add(form, "client_id", login->client_id);
    if (g_strcmp0(login->auth_method, "client_secret_post") == 0)
        oauth_form_add(form, "client_secret", login->client_secret);
    return NULL;
}

bool oauth_get_tokens(McpLogin *login, const char *const *fields, Wait wait, GError **error)
{
    GString *form = g_string_new(NULL);
    for (; *fields; fields += 2)
        oauth_form_add(form, fields[0], fields[1]);
    oauth_form_add(form, "resource", login->resource);
    g_autoptr(Secret) authorization = authenticate_client(login, form);
    g_autoptr(Secret) body = g_string_free(form, FALSE);
    const char *const headers[] = {"Accept: application/json", "Content-Type: application/x-www-form-urlencoded",
                                   authorization, NULL};
    HttpRequest request = {.url = login->token_endpoint,
                           .headers = headers,
                           .body = body,
                           .body_size = strlen(body),
                           .never_resend = true};
    g_autoptr(HttpResponse) response = send_guarded(login, request, wait, error);
    if (!response)
        return false;
    json_auto_t *answer = http_json(response);
    const char *code = json_get_text(answer, "error", NULL);
    if (response->status / 100 == 2 && !code)
        return mcp_login_accept_tokens(login, answer, error);
    g_autofree char *reason = oauth_describe_error(code, json_get_text(answer, "error_description", NULL));
    /* GitHub refuses with 200. */
    bool is_final = code && (response->status == 200 || response->status == 400 || response->status == 401) &&
                    !g_str_equal(code, "temporarily_unavailable") && !g_str_equal(code, "server_error");
    return fail(error, is_final ? ERROR_BAD_CREDENTIALS : ERROR_UNAVAILABLE,
                "its authorization server answered %ld (%s)", response->status, reason);
}
