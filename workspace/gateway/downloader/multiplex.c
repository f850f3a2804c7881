#include "workspace/gateway/downloader/multiplex.h"

#include <inttypes.h>
#include <nghttp2/nghttp2.h>
#include <string.h>

#include "workspace/gateway/downloader/answer.h"
#include "workspace/gateway/downloader/headers.h"
#include "workspace/gateway/gateway.h"

enum { MAX_STREAMS = 100, OUTPUT_BYTES = 128 << 10 };

struct Multiplex {
    MultiplexSpec spec;
    nghttp2_session *session;
    GPtrArray *streams;
};

typedef struct {
    Multiplex *multiplex;
    int32_t id;
    GPtrArray *headers; /* of the request, with :method and its like */
    size_t head_bytes;
    Download *download;
    Answer *answer; /* NULL until the request is whole, and for a refusal */
    bool responded, changed;
    GString *piece; /* of the body */
    size_t sent;    /* of the piece */
} Stream;

static void stream_free(void *data)
{
    Stream *stream = data;
    answer_free(stream->answer);
    download_free(stream->download);
    g_ptr_array_unref(stream->headers);
    g_string_free(stream->piece, TRUE);
    g_free(stream);
}

static void report(const Stream *stream, const GError *why)
{
    stream->multiplex->spec.report(stream->multiplex->spec.data, why);
}

static ssize_t read_body(nghttp2_session *session G_GNUC_UNUSED, int32_t id G_GNUC_UNUSED, uint8_t *out,
                         size_t capacity, uint32_t *flags, nghttp2_data_source *source, void *data G_GNUC_UNUSED)
{
    Stream *stream = source->ptr;
    if (stream->sent == stream->piece->len) {
        g_autoptr(GError) why = NULL;
        stream->sent = g_string_truncate(stream->piece, 0)->len;
        AnswerState state = stream->answer ? answer_read(stream->answer, stream->piece, &why) : ANSWER_ENDED;
        if (state == ANSWER_WAITING)
            return NGHTTP2_ERR_DEFERRED;
        if (state == ANSWER_FAILED) {
            report(stream, why);
            return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
        }
        if (state == ANSWER_ENDED)
            *flags |= NGHTTP2_DATA_FLAG_EOF;
    }
    size_t size = MIN(capacity, stream->piece->len - stream->sent);
    memcpy(out, stream->piece->str + stream->sent, size);
    stream->sent += size;
    return (ssize_t)size;
}

static void add_field(GArray *fields, const char *line)
{
    const char *colon = strstr(line, ": ");
    if (!colon)
        return;
    nghttp2_nv field = {(uint8_t *)line, (uint8_t *)colon + 2, (size_t)(colon - line), strlen(colon + 2), 0};
    g_array_append_val(fields, field);
}

static void respond(Stream *stream, const AnswerHead *head)
{
    g_autofree char *status = g_strdup_printf(":status: %d", head->status);
    g_autofree char *length = g_strdup_printf("content-length: %" PRId64, head->length);
    g_autoptr(GArray) fields = g_array_new(FALSE, FALSE, sizeof(nghttp2_nv));
    add_field(fields, status);
    for (unsigned i = 0; i < head->headers->len; i++)
        add_field(fields, head->headers->pdata[i]);
    if (head->length >= 0)
        add_field(fields, length);
    nghttp2_data_provider body = {{.ptr = stream}, read_body};
    nghttp2_submit_response(stream->multiplex->session, stream->id, &g_array_index(fields, nghttp2_nv, 0), fields->len,
                            head->has_body ? &body : NULL);
    stream->responded = true;
}

static void refuse(Stream *stream, const GError *why)
{
    report(stream, why);
    g_clear_pointer(&stream->answer, answer_free);
    g_autofree char *text = error_describe(why);
    g_string_printf(stream->piece, "%s\n", text);
    g_autoptr(GPtrArray) headers = headers_new();
    headers_add(headers, "content-type", "text/plain");
    respond(stream, &(AnswerHead){.status = (int)g_ascii_strtoll(gateway_refusal_status(why), NULL, 10),
                                  .headers = headers,
                                  .length = (int64_t)stream->piece->len,
                                  .has_body = g_strcmp0(headers_get(stream->headers, ":method"), "HEAD") != 0});
}

static void on_answer_changed(void *data)
{
    Stream *stream = data;
    stream->changed = true;
    stream->multiplex->spec.changed(stream->multiplex->spec.data);
}

static void follow_answer(Stream *stream)
{
    if (!stream->changed || !stream->answer)
        return;
    stream->changed = false;
    const AnswerHead *head = answer_head(stream->answer);
    g_autoptr(GError) why = NULL;
    if (stream->responded) {
        nghttp2_session_resume_data(stream->multiplex->session, stream->id);
    } else if (head) {
        if (head->warning)
            report(stream, head->warning);
        respond(stream, head);
    } else if (answer_read(stream->answer, stream->piece, &why) == ANSWER_FAILED) {
        refuse(stream, why);
    }
}

static int on_begin(nghttp2_session *session, const nghttp2_frame *frame, void *data)
{
    Multiplex *multiplex = data;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){multiplex, frame->hd.stream_id, headers_new(), .piece = g_string_new(NULL)};
    g_ptr_array_add(multiplex->streams, stream);
    return nghttp2_session_set_stream_user_data(session, stream->id, stream);
}

/* nghttp2 has checked the characters of both, and ends each with a NUL. */
static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name, size_t name_size,
                     const uint8_t *value, size_t value_size, uint8_t flags G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    Stream *stream = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (stream && (stream->head_bytes += name_size + value_size + strlen(": \r\n")) <= DOWNLOAD_MAX_HEAD)
        headers_add(stream->headers, g_str_equal(name, ":authority") ? "host" : (const char *)name,
                    (const char *)value);
    return 0;
}

static bool admit(Stream *stream, GError **error)
{
    const Origin *origin = stream->multiplex->spec.origin;
    if (stream->head_bytes > DOWNLOAD_MAX_HEAD)
        return download_fail_long_head(error, origin);
    RequestHead head = {.method = headers_get(stream->headers, ":method") ?: "",
                        .target = headers_get(stream->headers, ":path") ?: "",
                        .headers = stream->headers};
    stream->download = download_admit(origin, &head, error);
    return stream->download != NULL;
}

static bool begin_answer(Stream *stream, GError **error)
{
    const MultiplexSpec *spec = &stream->multiplex->spec;
    if (!download_check_body(spec->origin, stream->download, error))
        return false;
    stream->answer =
        answer_begin(&(AnswerSpec){spec->origin, stream->download, spec->cache, false, on_answer_changed, stream});
    stream->changed = true;
    return true;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *data G_GNUC_UNUSED)
{
    Stream *stream = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (!stream || stream->responded || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
        return 0;
    g_autoptr(GError) why = NULL;
    bool is_whole = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
    if ((!stream->download && !admit(stream, &why)) || (is_whole && !begin_answer(stream, &why)))
        refuse(stream, why);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags G_GNUC_UNUSED, int32_t id, const uint8_t *bytes, size_t size,
                   void *data)
{
    Stream *stream = nghttp2_session_get_stream_user_data(session, id);
    g_autoptr(GError) why = NULL;
    if (stream && stream->download && !stream->responded &&
        !download_add_body(((Multiplex *)data)->spec.origin, stream->download, bytes, size, &why))
        refuse(stream, why);
    return 0;
}

static int on_close(nghttp2_session *session, int32_t id, uint32_t code G_GNUC_UNUSED, void *data)
{
    g_ptr_array_remove(((Multiplex *)data)->streams, nghttp2_session_get_stream_user_data(session, id));
    return 0;
}

Multiplex *multiplex_new(const MultiplexSpec *spec)
{
    Multiplex *multiplex = g_new(Multiplex, 1);
    *multiplex = (Multiplex){*spec, NULL, g_ptr_array_new_with_free_func(stream_free)};
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    nghttp2_session_server_new(&multiplex->session, callbacks, multiplex);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_submit_settings(multiplex->session, 0,
                            &(nghttp2_settings_entry){NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_STREAMS}, 1);
    return multiplex;
}

void multiplex_free(Multiplex *multiplex)
{
    if (!multiplex)
        return;
    nghttp2_session_del(multiplex->session);
    g_ptr_array_unref(multiplex->streams);
    g_free(multiplex);
}

bool multiplex_exchange(Multiplex *multiplex, GString *input, GString *output)
{
    nghttp2_session *session = multiplex->session;
    ssize_t size = nghttp2_session_mem_recv(session, (const uint8_t *)input->str, input->len);
    g_string_truncate(input, 0);
    if (size < 0) {
        g_autoptr(GError) why = NULL;
        download_fail_malformed(&why, multiplex->spec.origin, nghttp2_strerror((int)size));
        multiplex->spec.report(multiplex->spec.data, why);
        return false;
    }
    for (unsigned i = 0; i < multiplex->streams->len; i++)
        follow_answer(multiplex->streams->pdata[i]);
    const uint8_t *bytes = NULL;
    while (output->len < OUTPUT_BYTES && (size = nghttp2_session_mem_send(session, &bytes)) > 0)
        g_string_append_len(output, (const char *)bytes, size);
    return size >= 0 && (nghttp2_session_want_read(session) || nghttp2_session_want_write(session));
}
