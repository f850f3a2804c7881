#include "workspace/gateway/downloader/intake.h"

#include <string.h>

#include "workspace/gateway/downloader/headers.h"

void intake_init(Intake *intake, const Origin *origin)
{
    *intake = (Intake){.origin = origin,
                       .target = g_string_new(NULL),
                       .name = g_string_new(NULL),
                       .value = g_string_new(NULL),
                       .headers = headers_new()};
    http_parser_set_max_header_size(DOWNLOAD_MAX_HEAD);
    http_parser_init(&intake->parser, HTTP_REQUEST);
    intake->parser.data = intake;
}

void intake_clear(Intake *intake)
{
    download_free(intake->download);
    g_string_free(intake->target, TRUE);
    g_string_free(intake->name, TRUE);
    g_string_free(intake->value, TRUE);
    g_ptr_array_unref(intake->headers);
    g_clear_error(&intake->refusal);
}

static int on_target(http_parser *parser, const char *data, size_t size)
{
    g_string_append_len(((Intake *)parser->data)->target, data, (gssize)size);
    return 0;
}

static void end_header(Intake *intake)
{
    if (!intake->in_value)
        return;
    headers_add(intake->headers, intake->name->str, g_strstrip(intake->value->str));
    g_string_truncate(intake->name, 0);
    g_string_truncate(intake->value, 0);
    intake->in_value = false;
}

static int on_name(http_parser *parser, const char *data, size_t size)
{
    Intake *intake = parser->data;
    end_header(intake);
    g_string_append_len(intake->name, data, (gssize)size);
    return 0;
}

static int on_value(http_parser *parser, const char *data, size_t size)
{
    Intake *intake = parser->data;
    intake->in_value = true;
    g_string_append_len(intake->value, data, (gssize)size);
    return 0;
}

static int on_head(http_parser *parser)
{
    Intake *intake = parser->data;
    end_header(intake);
    /* Java's client offers HTTP/2 in this way with every plain request, and goes on without it. */
    bool offers_http2 = g_strcmp0(headers_get(intake->headers, "upgrade"), "h2c") == 0;
    RequestHead head = {
        .method = http_method_str(parser->method),
        .target = intake->target->str,
        .headers = intake->headers,
        .has_body = headers_get(intake->headers, "transfer-encoding") ||
                    (parser->flags & F_CONTENTLENGTH && parser->content_length > 0),
        .upgrades = headers_get(intake->headers, "upgrade") && !offers_http2,
    };
    intake->download = download_admit(intake->origin, &head, &intake->refusal);
    intake->http_1_0 = parser->http_major != 1 || parser->http_minor == 0;
    intake->keep_alive = !intake->http_1_0 && http_should_keep_alive(parser);
    return intake->download ? 0 : -1;
}

static int on_body(http_parser *parser, const char *data, size_t size)
{
    Intake *intake = parser->data;
    return download_add_body(intake->origin, intake->download, data, size, &intake->refusal) ? 0 : -1;
}

static int on_end(http_parser *parser)
{
    Intake *intake = parser->data;
    intake->complete = download_check_body(intake->origin, intake->download, &intake->refusal);
    http_parser_pause(parser, 1);
    return 0;
}

bool intake_feed(Intake *intake, GString *input, GError **error)
{
    static const http_parser_settings callbacks = {
        .on_url = on_target,
        .on_header_field = on_name,
        .on_header_value = on_value,
        .on_headers_complete = on_head,
        .on_body = on_body,
        .on_message_complete = on_end,
    };
    /* No bytes would mean the end of the stream. */
    if (input->len == 0)
        return true;
    g_string_erase(input, 0, (gssize)http_parser_execute(&intake->parser, &callbacks, input->str, input->len));
    enum http_errno fault = HTTP_PARSER_ERRNO(&intake->parser);
    if (intake->refusal)
        return fail_take(error, &intake->refusal);
    if (fault == HPE_HEADER_OVERFLOW)
        return download_fail_long_head(error, intake->origin);
    return fault == HPE_OK || fault == HPE_PAUSED ||
           download_fail_malformed(error, intake->origin, http_errno_description(fault));
}
