#include "workspace/gateway/downloader/visitor.h"

#include <inttypes.h>
#include <malloc.h>
#include <sys/socket.h>

#include "base/fd.h"
#include "base/frame.h"
#include "workspace/gateway/downloader/answer.h"
#include "workspace/gateway/downloader/freshness.h"
#include "workspace/gateway/downloader/headers.h"
#include "workspace/gateway/downloader/intake.h"
#include "workspace/gateway/downloader/lookahead.h"
#include "workspace/gateway/downloader/multiplex.h"
#include "workspace/gateway/downloader/wire.h"
#include "workspace/gateway/gateway.h"
#include "workspace/gateway/poller.h"

enum {
    REQUEST_SECONDS = 120, /* from the last answer to the end of the next request */
    ANSWER_SECONDS = 600,  /* in which no byte moves */
    CLOSING_SECONDS = 10,
    STEPS_PER_TURN = 64,
    READ_BYTES = 16384,
    MAX_HEAP_BYTES = 256 << 20,
};

typedef enum { READING, AWAITING_HEAD, SENDING_BODY, MULTIPLEXING, FINISHING, DRAINING } Phase;
typedef enum { GOES_ON, WAITS, IS_OVER } Progress;

typedef struct {
    GList link, ready_link;
    bool is_ready;
    Origin origin;
    DownloadCache *cache;
    Wire wire;
    Watch client, gateway;
    Phase phase;
    int64_t deadline_us;
    GString *input, *output, *piece;
    size_t sent; /* of the output */
    Intake intake;
    Answer *answer;
    bool has_body, chunked; /* of the answer */
    Lookahead *lookahead;
    Multiplex *multiplex; /* if the client chose HTTP/2 */
} Visitor;

static GQueue visitors = G_QUEUE_INIT; /* the one that has been still for longest is first */
static GQueue ready = G_QUEUE_INIT;

static void make_ready(void *data)
{
    Visitor *visitor = data;
    if (!visitor->is_ready)
        g_queue_push_tail_link(&ready, &visitor->ready_link);
    visitor->is_ready = true;
}

static void visitor_free(void *data)
{
    Visitor *visitor = data;
    answer_free(visitor->answer);
    multiplex_free(visitor->multiplex);
    lookahead_free(visitor->lookahead);
    g_queue_unlink(&visitors, &visitor->link);
    if (visitor->is_ready)
        g_queue_unlink(&ready, &visitor->ready_link);
    /* The gateway holds the same sockets, so closing ours would not end the watches. */
    poller_remove(&visitor->client);
    poller_remove(&visitor->gateway);
    wire_close(&visitor->wire);
    fd_close(&visitor->gateway.fd);
    intake_clear(&visitor->intake);
    origin_clear(&visitor->origin);
    g_string_free(visitor->input, TRUE);
    g_string_free(visitor->output, TRUE);
    g_string_free(visitor->piece, TRUE);
    g_free(visitor);
}

static Progress enter(Visitor *visitor, Phase phase, int seconds)
{
    visitor->phase = phase;
    visitor->deadline_us = g_get_monotonic_time() + (int64_t)seconds * G_USEC_PER_SEC;
    g_queue_unlink(&visitors, &visitor->link);
    g_queue_push_tail_link(&visitors, &visitor->link);
    return GOES_ON;
}

/* Before the client hears of it, so that the report is there when its command ends. */
static void report(void *data, const GError *why)
{
    Visitor *visitor = data;
    json_auto_t *message = error_to_json(why);
    frame_send(visitor->gateway.fd, message, NULL, wait_seconds(0, NULL), NULL);
}

static Progress refuse(Visitor *visitor, const GError *why)
{
    report(visitor, why);
    g_autofree char *reply = gateway_http_refusal(why);
    g_string_append(visitor->output, reply);
    return enter(visitor, FINISHING, CLOSING_SECONDS);
}

static bool consult_lookahead(Visitor *visitor, const Download *download)
{
    if (!visitor->cache || !freshness_is_index_page(download))
        return false;
    if (visitor->lookahead)
        return lookahead_take(visitor->lookahead, download);
    visitor->lookahead = lookahead_new(&visitor->origin, visitor->cache, download, make_ready, visitor);
    return false;
}

static Progress begin_answer(Visitor *visitor)
{
    const Download *download = visitor->intake.download;
    if (visitor->lookahead && lookahead_is_checking(visitor->lookahead, download))
        return WAITS;
    visitor->answer = answer_begin(&(AnswerSpec){&visitor->origin, download, visitor->cache,
                                                 consult_lookahead(visitor, download), make_ready, visitor});
    return enter(visitor, AWAITING_HEAD, ANSWER_SECONDS);
}

static Progress read_input(Visitor *visitor)
{
    char bytes[READ_BYTES];
    ssize_t size = wire_read(&visitor->wire, bytes, sizeof bytes);
    if (size > 0 && visitor->phase != DRAINING)
        g_string_append_len(visitor->input, bytes, size);
    if (size == WIRE_DISTRUSTED) {
        g_autoptr(GError) why = NULL;
        fail(&why, ERROR_NOT_CONFIGURED,
             "a program refused the gateway's certificate for %s" NEXT_STEP
             "Make it trust the authorities in the file that $SSL_CERT_FILE names.",
             visitor->origin.allowed.host);
        report(visitor, why);
    }
    return size > 0 ? GOES_ON : size == WIRE_BLOCKED ? WAITS : IS_OVER;
}

static Progress multiplex(Visitor *visitor)
{
    Progress progress = read_input(visitor);
    if (progress == IS_OVER)
        return IS_OVER;
    if (!multiplex_exchange(visitor->multiplex, visitor->input, visitor->output))
        return enter(visitor, FINISHING, CLOSING_SECONDS);
    return visitor->output->len ? enter(visitor, MULTIPLEXING, ANSWER_SECONDS) : progress;
}

static Progress read_request(Visitor *visitor)
{
    if (visitor->input->len > 0 && wire_is_http2(&visitor->wire)) {
        visitor->multiplex =
            multiplex_new(&(MultiplexSpec){&visitor->origin, visitor->cache, make_ready, report, visitor});
        return enter(visitor, MULTIPLEXING, ANSWER_SECONDS);
    }
    g_autoptr(GError) why = NULL;
    if (!intake_feed(&visitor->intake, visitor->input, &why))
        return refuse(visitor, why);
    return visitor->intake.complete ? begin_answer(visitor) : read_input(visitor);
}

static Progress send_head(Visitor *visitor)
{
    const AnswerHead *head = answer_head(visitor->answer);
    g_autoptr(GError) why = NULL;
    if (!head)
        return answer_read(visitor->answer, visitor->piece, &why) == ANSWER_FAILED ? refuse(visitor, why) : WAITS;
    const Intake *intake = &visitor->intake;
    if (head->warning)
        report(visitor, head->warning);
    visitor->has_body = head->has_body;
    visitor->chunked = visitor->has_body && head->length < 0 && !intake->http_1_0;
    GString *out = visitor->output;
    g_string_append_printf(out, "HTTP/1.1 %d %s\r\n", head->status, http_status_str((enum http_status)head->status));
    headers_write(head->headers, out);
    if (head->length >= 0)
        g_string_append_printf(out, "content-length: %" PRId64 "\r\n", head->length);
    g_string_append_printf(out, "%sconnection: %s\r\n\r\n", visitor->chunked ? "transfer-encoding: chunked\r\n" : "",
                           intake->keep_alive ? "keep-alive" : "close");
    return enter(visitor, SENDING_BODY, ANSWER_SECONDS);
}

static Progress end_answer(Visitor *visitor)
{
    if (visitor->chunked)
        g_string_append(visitor->output, "0\r\n\r\n");
    g_clear_pointer(&visitor->answer, answer_free);
    if (!visitor->intake.keep_alive)
        return enter(visitor, FINISHING, ANSWER_SECONDS);
    intake_clear(&visitor->intake);
    intake_init(&visitor->intake, &visitor->origin);
    return enter(visitor, READING, REQUEST_SECONDS);
}

static Progress send_body(Visitor *visitor)
{
    g_autoptr(GError) why = NULL;
    GString *out = visitor->output;
    GString *piece = visitor->has_body && !visitor->chunked ? out : g_string_truncate(visitor->piece, 0);
    AnswerState state = answer_read(visitor->answer, piece, &why);
    if (state == ANSWER_FAILED) {
        report(visitor, why);
        /* A reset, so that no client takes what it has for the whole. */
        setsockopt(visitor->wire.fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
        return IS_OVER;
    }
    if (state != ANSWER_MORE)
        return state == ANSWER_ENDED ? end_answer(visitor) : WAITS;
    if (visitor->chunked) {
        g_string_append_printf(out, "%zx\r\n", piece->len);
        g_string_append(g_string_append_len(out, piece->str, (gssize)piece->len), "\r\n");
    }
    return enter(visitor, SENDING_BODY, ANSWER_SECONDS);
}

static Progress write_output(Visitor *visitor)
{
    GString *out = visitor->output;
    ssize_t size = wire_write(&visitor->wire, out->str + visitor->sent, out->len - visitor->sent);
    if (size <= 0)
        return size == WIRE_BLOCKED ? WAITS : IS_OVER;
    if ((visitor->sent += (size_t)size) == out->len)
        visitor->sent = g_string_truncate(out, 0)->len;
    return GOES_ON;
}

/* Closing with unread bytes would send a reset, and a client that is still uploading would miss its refusal. */
static Progress finish(Visitor *visitor)
{
    wire_finish(&visitor->wire);
    return enter(visitor, DRAINING, CLOSING_SECONDS);
}

static void take_turn(Visitor *visitor)
{
    static Progress (*const steps[])(Visitor *) = {
        [READING] = read_request,   [AWAITING_HEAD] = send_head, [SENDING_BODY] = send_body,
        [MULTIPLEXING] = multiplex, [FINISHING] = finish,        [DRAINING] = read_input,
    };
    Progress progress = GOES_ON;
    for (int i = 0; i < STEPS_PER_TURN && progress == GOES_ON; i++)
        progress = visitor->output->len ? write_output(visitor) : steps[visitor->phase](visitor);
    if (progress == IS_OVER) {
        visitor_free(visitor);
        return;
    }
    if (visitor->lookahead)
        lookahead_run(visitor->lookahead);
    if (progress == GOES_ON)
        make_ready(visitor);
}

bool visitors_run(void)
{
    for (unsigned count = ready.length; count > 0; count--) {
        Visitor *visitor = g_queue_pop_head_link(&ready)->data;
        visitor->is_ready = false;
        take_turn(visitor);
    }
    return ready.length > 0;
}

static bool visitor_open(Visitor *visitor, GError **error)
{
    g_autoptr(GBytes) bytes = NULL;
    json_auto_t *message = frame_receive(visitor->gateway.fd, 0, &bytes, wait_seconds(0, NULL), error);
    return message && origin_parse(message, &visitor->origin, error) &&
           (!visitor->origin.tls || wire_begin_tls(&visitor->wire, visitor->origin.allowed.host, error)) &&
           poller_add(&visitor->client, EPOLLIN | EPOLLOUT | EPOLLET, error) &&
           poller_add(&visitor->gateway, EPOLLIN, error);
}

void visitor_start_take(int client_fd, int gateway_fd, DownloadCache *cache)
{
    Visitor *visitor = g_new(Visitor, 1);
    *visitor = (Visitor){
        .link = {.data = visitor},
        .ready_link = {.data = visitor},
        .cache = cache,
        .wire = {client_fd, NULL},
        .client = {client_fd, make_ready, visitor},
        .gateway = {gateway_fd, visitor_free, visitor},
        .input = g_string_new(NULL),
        .output = g_string_new(NULL),
        .piece = g_string_new(NULL),
    };
    intake_init(&visitor->intake, &visitor->origin);
    g_queue_push_tail_link(&visitors, &visitor->link);
    enter(visitor, READING, REQUEST_SECONDS);
    g_autoptr(GError) why = NULL;
    if (visitor_open(visitor, &why))
        return;
    report(visitor, why);
    visitor_free(visitor);
}

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

void visitors_check_limits(void)
{
    int64_t now = g_get_monotonic_time();
    for (GList *link = visitors.head, *next; link; link = next) {
        next = link->next;
        if (now >= ((Visitor *)link->data)->deadline_us)
            visitor_free(link->data);
    }
    /* This memory is outside the workspace's own limit, and HTTP/2 buffers megabytes for each reader that stalls. */
    while (visitors.head && heap_bytes() > MAX_HEAP_BYTES) {
        g_autoptr(GError) why = NULL;
        fail(&why, ERROR_LIMIT_REACHED,
             "a workspace's unread downloads may take %d MiB of memory" NEXT_STEP "Download fewer files at a time.",
             MAX_HEAP_BYTES >> 20);
        report(visitors.head->data, why);
        visitor_free(visitors.head->data);
    }
}

unsigned visitors_count(void)
{
    return visitors.length;
}
