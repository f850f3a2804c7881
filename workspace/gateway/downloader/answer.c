#include "workspace/gateway/downloader/answer.h"

#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "workspace/gateway/downloader/freshness.h"
#include "workspace/gateway/downloader/headers.h"
#include "workspace/gateway/downloader/scrubber.h"
#include "workspace/gateway/downloader/upstream.h"

enum { PIECE_BYTES = 128 << 10, MAX_PENDING_BYTES = 256 << 10 };

struct Answer {
    AnswerSpec spec;
    char *key;       /* NULL if it passes the cache by */
    AnswerHead head; /* its status is 0 until it has come */
    bool kept;

    CachedFile *file; /* the body once there is a head; before that, the copy that the server is asked about */
    int64_t unread;   /* of the file */

    UpstreamTransfer *transfer;
    Scrubber *scrubber;
    CacheWriter *writer;
    GString *pending;
    bool ended;
    GError *failure;
};

static void set_head(Answer *answer, int status, GPtrArray *take_headers, int64_t length)
{
    const Download *download = answer->spec.download;
    bool has_content = status != 204 && status != 304;
    answer->head =
        (AnswerHead){status, take_headers, has_content ? length : -1, has_content && !download->head_only, NULL};
    if (status == 401 && download->credential && !download->post)
        fail(&answer->head.warning, ERROR_BAD_CREDENTIALS,
             "%s did not accept the registry's token" NEXT_STEP "An admin can give the registry a new token.",
             answer->spec.origin->allowed.host);
}

static void answer_from_file(Answer *answer)
{
    const CachedFile *file = answer->file;
    const char *etag = headers_get(file->headers, "etag");
    bool client_has_it = etag && g_strcmp0(etag, headers_get(answer->spec.download->conditions, "if-none-match")) == 0;
    char date[64];
    strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    headers_add(file->headers, "date", date);
    set_head(answer, client_has_it ? 304 : 200, g_ptr_array_ref(file->headers), file->size);
    answer->unread = client_has_it ? 0 : file->size;
    answer->kept = true;
}

static GPtrArray *scrub_headers(Scrubber *scrubber, const GPtrArray *headers)
{
    GPtrArray *scrubbed = headers_new();
    for (unsigned i = 0; i < headers->len; i++) {
        g_autoptr(GString) line = g_string_new(headers->pdata[i]);
        scrubber_apply(scrubber, line, true);
        /* With a credential, no range is asked for. */
        if (!g_str_has_prefix(line->str, "accept-ranges:"))
            g_ptr_array_add(scrubbed, g_strdup(line->str));
    }
    return scrubbed;
}

static void answer_from_server(Answer *answer, const UpstreamHead *head)
{
    const Download *download = answer->spec.download;
    g_clear_pointer(&answer->file, cached_file_free);
    if (download->credential) {
        answer->scrubber = scrubber_new(&answer->spec.origin->allowed);
        /* Scrubbing may change the length. */
        set_head(answer, head->status, scrub_headers(answer->scrubber, head->headers),
                 download->head_only ? head->length : -1);
    } else {
        set_head(answer, head->status, g_ptr_array_ref(head->headers), head->length);
    }
    g_autoptr(GPtrArray) to_keep = answer->key && head->end_is_marked
                                       ? freshness_headers_to_keep(download, head->status, answer->head.headers)
                                       : NULL;
    if (to_keep)
        answer->writer = cache_writer_new(answer->spec.cache, answer->key, to_keep);
}

static void on_head(void *data, const UpstreamHead *head)
{
    Answer *answer = data;
    if (answer->file && head->status == 304) {
        cached_file_confirm(answer->file);
        answer_from_file(answer);
    } else {
        answer_from_server(answer, head);
    }
    answer->spec.changed(answer->spec.data);
}

static void add_body(Answer *answer, const char *bytes, size_t size, bool last)
{
    g_autoptr(GString) scrubbed = answer->scrubber ? g_string_new_len(bytes, (gssize)size) : NULL;
    if (scrubbed) {
        scrubber_apply(answer->scrubber, scrubbed, last);
        bytes = scrubbed->str;
        size = scrubbed->len;
    }
    if (answer->writer)
        cache_writer_append(answer->writer, bytes, size);
    g_string_append_len(answer->pending, bytes, (gssize)size);
}

static bool on_body(void *data, const char *bytes, size_t size)
{
    Answer *answer = data;
    if (answer->pending->len >= MAX_PENDING_BYTES)
        return false;
    add_body(answer, bytes, size, false);
    answer->spec.changed(answer->spec.data);
    return true;
}

static void on_end(void *data, const GError *error)
{
    Answer *answer = data;
    answer->ended = true;
    if (error) {
        answer->failure = g_error_copy(error);
    } else if (!answer->file) {
        add_body(answer, "", 0, true);
        answer->kept = answer->writer && cache_writer_commit(answer->writer);
    }
    g_clear_pointer(&answer->writer, cache_writer_free);
    answer->spec.changed(answer->spec.data);
}

Answer *answer_begin(const AnswerSpec *spec)
{
    static const UpstreamEvents events = {on_head, on_body, on_end};
    Answer *answer = g_new(Answer, 1);
    *answer = (Answer){.spec = *spec,
                       .key = spec->cache ? freshness_key(spec->origin, spec->download) : NULL,
                       .pending = g_string_new(NULL)};
    CachedFile *file = answer->file = answer->key ? cached_file_open(spec->cache, answer->key) : NULL;
    if (file && (spec->confirmed || freshness_is_fresh(spec->download, file->headers, file->age_seconds))) {
        answer->ended = true;
        answer_from_file(answer);
        return answer;
    }
    /* A 304 must be about our copy, or else about the client's, never either. */
    g_autoptr(GPtrArray) ours = file ? freshness_conditions(file->headers) : headers_new();
    if (ours->len == 0)
        g_clear_pointer(&answer->file, cached_file_free);
    answer->transfer =
        upstream_begin(spec->origin, spec->download, ours->len ? ours : spec->download->conditions, &events, answer);
    return answer;
}

void answer_free(Answer *answer)
{
    if (!answer)
        return;
    upstream_free(answer->transfer);
    cache_writer_free(answer->writer);
    cached_file_free(answer->file);
    scrubber_free(answer->scrubber);
    g_clear_pointer(&answer->head.headers, g_ptr_array_unref);
    g_string_free(answer->pending, TRUE);
    g_clear_error(&answer->failure);
    g_clear_error(&answer->head.warning);
    g_free(answer->key);
    g_free(answer);
}

const AnswerHead *answer_head(const Answer *answer)
{
    return answer->head.status ? &answer->head : NULL;
}

bool answer_is_kept(const Answer *answer)
{
    return answer->kept;
}

static AnswerState read_file(Answer *answer, GString *out, GError **error)
{
    size_t start = out->len, wanted = (size_t)MIN(answer->unread, PIECE_BYTES);
    ssize_t size = read(answer->file->fd, g_string_set_size(out, start + wanted)->str + start, wanted);
    g_string_truncate(out, start + (size_t)MAX(size, 0));
    if (size <= 0) {
        fail_errno(error, size < 0 ? errno : EIO, "reading the download cache");
        return ANSWER_FAILED;
    }
    answer->unread -= size;
    return ANSWER_MORE;
}

AnswerState answer_read(Answer *answer, GString *out, GError **error)
{
    if (answer->unread > 0)
        return read_file(answer, out, error);
    if (answer->pending->len > 0) {
        g_string_append_len(out, answer->pending->str, (gssize)answer->pending->len);
        g_string_truncate(answer->pending, 0);
        upstream_resume(answer->transfer);
        return ANSWER_MORE;
    }
    if (!answer->failure)
        return answer->ended ? ANSWER_ENDED : ANSWER_WAITING;
    g_propagate_error(error, g_error_copy(answer->failure));
    return ANSWER_FAILED;
}
