#include "workspace/gateway/gateway.h"

#include <string.h>

#include "base/json.h"

/* A workspace chooses the names, so it must not be able to fill memory or a thread with them. */
enum { MAX_REPORTS = 32 };

void gateway_report(Gateway *gateway, const char *host, uint16_t port, const GError *why)
{
    if (!*host || json_array_size(gateway->blocked) >= MAX_REPORTS)
        return;
    size_t i;
    json_t *row;
    json_array_foreach (gateway->blocked, i, row)
        if (g_str_equal(json_get_text(row, "host", ""), host) && json_get_int(row, "port", 0) == port &&
            g_str_equal(json_get_text(row, "code", ""), error_code_name(error_code(why))))
            return;
    row = error_to_json(why);
    json_object_set_new(row, "host", json_string(host));
    json_object_set_new(row, "port", json_integer(port));
    json_array_append_new(gateway->blocked, row);
}

const char *gateway_refusal_status(const GError *why)
{
    if (error_is(why, ERROR_HOST_NOT_ALLOWED) || error_is(why, ERROR_UPLOAD_NOT_ALLOWED))
        return "403 Forbidden";
    return error_is(why, ERROR_INVALID) ? "400 Bad Request" : "502 Bad Gateway";
}

char *gateway_http_refusal(const GError *why)
{
    g_autofree char *text = error_describe(why);
    return g_strdup_printf(
        "HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n%s\n",
        gateway_refusal_status(why), strlen(text) + 1, text);
}

bool gateway_fail_unlisted(GError **error, const char *host, uint16_t port)
{
    g_autofree char *target = port ? g_strdup_printf("%s:%u", host, port) : g_strdup(host);
    return fail(error, ERROR_HOST_NOT_ALLOWED,
                "%s is not on the list of allowed hosts" NEXT_STEP
                "An admin can allow it with `thimble network allow %s`.",
                target, target);
}

void gateway_report_unlisted(Gateway *gateway, const char *host, uint16_t port)
{
    g_autoptr(GError) why = NULL;
    gateway_fail_unlisted(&why, host, port);
    gateway_report(gateway, host, port, why);
}
