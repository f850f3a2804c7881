#include "base/http/sse.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct SseParser {
    size_t max_bytes;
    SseHandler handler;
    void *data;
    GString *line, *event;
    char *id, *last_id;
    int retry_ms;
    bool after_cr, past_first_line;
};

SseParser *sse_new(size_t max_bytes, SseHandler handler, void *data)
{
    SseParser *parser = g_new(SseParser, 1);
    *parser = (SseParser){.max_bytes = max_bytes, .handler = handler, .data = data, .retry_ms = -1};
    parser->line = g_string_new(NULL);
    parser->event = g_string_new(NULL);
    return parser;
}

void sse_free(SseParser *parser)
{
    if (!parser)
        return;
    g_string_free(parser->line, TRUE);
    g_string_free(parser->event, TRUE);
    g_free(parser->id);
    g_free(parser->last_id);
    g_free(parser);
}

static bool end_event(SseParser *parser, GError **error)
{
    GString *event = parser->event;
    if (parser->id) {
        g_free(parser->last_id);
        parser->last_id = g_steal_pointer(&parser->id);
    }
    if (event->len == 0)
        return true;
    g_string_truncate(event, event->len - 1);
    bool ok = parser->handler(parser->data, event->str, event->len, error);
    g_string_truncate(event, 0);
    return ok;
}

static const char *value_of(const GString *line, const char *field)
{
    const char *value = g_str_has_prefix(line->str, field) ? line->str + strlen(field) : NULL;
    return value && *value == ' ' ? value + 1 : value;
}

/* An event's name is ignored: every protocol repeats it in the data. */
static bool end_line(SseParser *parser, GError **error)
{
    GString *line = parser->line;
    if (!parser->past_first_line && g_str_has_prefix(line->str, BYTE_ORDER_MARK))
        g_string_erase(line, 0, strlen(BYTE_ORDER_MARK));
    parser->past_first_line = true;
    if (line->len == 0)
        return end_event(parser, error);
    const char *data = value_of(line, "data:"), *id = value_of(line, "id:"), *retry = value_of(line, "retry:");
    guint64 retry_ms = 0;
    if (data) {
        g_string_append_len(parser->event, data, line->str + line->len - data);
        g_string_append_c(parser->event, '\n');
    } else if (id) {
        g_free(parser->id);
        parser->id = g_strdup(id);
    } else if (retry && g_ascii_string_to_unsigned(retry, 10, 0, G_MAXINT, &retry_ms, NULL)) {
        parser->retry_ms = (int)retry_ms;
    }
    g_string_truncate(line, 0);
    return true;
}

bool sse_feed(SseParser *parser, const char *chunk, size_t size, GError **error)
{
    for (size_t i = 0; i < size; i++) {
        bool completes_crlf = parser->after_cr && chunk[i] == '\n';
        parser->after_cr = chunk[i] == '\r';
        if (completes_crlf)
            continue;
        if (chunk[i] == '\r' || chunk[i] == '\n') {
            if (!end_line(parser, error))
                return false;
        } else if (parser->line->len + parser->event->len < parser->max_bytes) {
            g_string_append_c(parser->line, chunk[i]);
        } else {
            g_autofree char *most = text_size(parser->max_bytes);
            return fail(error, ERROR_TOO_LARGE, "an event is larger than %s", most);
        }
    }
    return true;
}

const char *sse_last_id(const SseParser *parser)
{
    return text_is_empty(parser->last_id) ? NULL : parser->last_id;
}

int sse_retry_ms(const SseParser *parser)
{
    return parser->retry_ms;
}
