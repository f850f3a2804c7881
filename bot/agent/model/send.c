/* One request to the model, tried until it succeeds or must fail. */
#include <string.h>

#include "base/error.h"
#include "base/http/http.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "bot/agent/model/faults.h"
#include "bot/agent/model/protocol.h"
#include "bot/agent/model/sse.h"

enum {
    MAX_EVENT_BYTES = 16 << 20,
    MAX_STREAM_BYTES = 128 << 20,
    KEPT_START_BYTES = 8192,
    LONGEST_DELAY_S = 300,
    MAX_SILENCES = 3, /* each costs model_idle_s */
};

typedef struct {
    PartialReply *partial;
    SseParser *parser;
    GString *start; /* of the body, in case it is no stream */
    HttpResponse *response;
} Attempt;

static void attempt_clear(Attempt *attempt)
{
    partial_reply_free(attempt->partial);
    sse_free(attempt->parser);
    g_string_free(attempt->start, TRUE);
    http_response_free(attempt->response);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempt, attempt_clear)

static bool on_data(void *data, const char *chunk, size_t size, GError **error)
{
    Attempt *attempt = data;
    g_string_append_len(attempt->start, chunk, (gssize)MIN(size, KEPT_START_BYTES - attempt->start->len));
    return sse_feed(attempt->parser, chunk, size, error);
}

static bool exchange(const Model *model, const char *body, Attempt *attempt, Wait wait, GError **error)
{
    const Protocol *protocol = model->protocol;
    g_autofree char *url = g_strconcat(model->url, protocol->path, NULL);
    g_autoptr(Secret) key = model->key ? g_strconcat(protocol->key_header, model->key, NULL) : NULL;
    const char *headers[] = {"Content-Type: application/json", key ? key : protocol->header,
                             key ? protocol->header : NULL, NULL};
    HttpRequest request = {.url = url,
                           .headers = headers,
                           .body = body,
                           .body_size = strlen(body),
                           .max_bytes = MAX_STREAM_BYTES,
                           .idle_s = (double)model->idle_s,
                           .on_data = on_data,
                           .data = attempt,
                           .complete = &attempt->partial->closed};
    g_autoptr(GError) broken = NULL;
    attempt->response = http_send(&request, wait, &broken);
    if (error_is(broken, ERROR_TOO_LARGE))
        fail_next_step(&broken, "Ask for the work in smaller pieces. If it recurs, the model's server is at fault.");
    /* How the connection ends does not matter once the reply is whole. */
    return attempt->response || attempt->partial->closed || fail_take(error, &broken);
}

static bool explain_no_ending(const Model *model, const Attempt *attempt, GError **error)
{
    const HttpResponse *response = attempt->response;
    long status = response ? response->status : 200;
    const GString *body = status / 100 == 2 ? attempt->start : response->body;
    json_auto_t *parsed = parse_lenient_json(body->str, body->len);
    if (status / 100 != 2 || json_object_get(parsed, "error"))
        return fault_explain(model, status, parsed, error);
    if (parsed || body->str[strspn(body->str, " \r\n")] == '<')
        return fail(error, ERROR_NOT_CONFIGURED,
                    "the server for %s answered, but not with a stream of events" NEXT_STEP
                    "Check that THIMBLE_MODEL_URL is the base URL of the API, ending in /v1.",
                    model->name);
    return fail(error, ERROR_UNAVAILABLE, "the reply broke off before its end");
}

static bool check_ending(const Model *model, const Attempt *attempt, GError **error)
{
    const PartialReply *partial = attempt->partial;
    g_autofree char *refusal = text_one_line(partial->refusal->str, 500);
    switch (partial->state) {
    case REPLY_OPEN:
        return explain_no_ending(model, attempt, error);
    case REPLY_FAULTED:
        return fault_explain(model, 200, partial->fault, error);
    case REPLY_OVERFLOWED:
        return fail(error, ERROR_CONTEXT_OVERFLOW, "the conversation filled the context of %s", model->name);
    case REPLY_REFUSED:
        return fail(error, ERROR_MODEL_REFUSED, "%s declined to go on%s%s", model->name, *refusal ? ": " : "", refusal);
    default:
        return true;
    }
}

static void add_usage(const Model *model, const Usage *usage, Usage *spent)
{
    spent->model = model->name;
    spent->input_tokens += usage->input_tokens;
    spent->cache_read_tokens += usage->cache_read_tokens;
    spent->cache_write_tokens += usage->cache_write_tokens;
    spent->output_tokens += usage->output_tokens;
    spent->cost_micros += usage->cost_micros ? usage->cost_micros : price_micros(&model->price, usage);
}

static ModelReply *reply_of(const PartialReply *partial)
{
    const Usage *usage = &partial->usage;
    ModelReply *reply = g_new(ModelReply, 1);
    *reply = (ModelReply){
        .parts = partial_reply_parts(partial),
        .ending = partial->state == REPLY_CUT_OFF ? MODEL_CUT_OFF : MODEL_FINISHED,
        .tokens = usage->input_tokens + usage->cache_read_tokens + usage->cache_write_tokens + usage->output_tokens,
    };
    return reply;
}

/* A server that counts no tokens must not get past the budget. */
static int64_t estimate_micros(const Model *model, const char *body, const ModelReply *reply)
{
    enum { BYTES_PER_TOKEN = 4 };
    Usage usage = {.input_tokens = MIN((int64_t)strlen(body) / BYTES_PER_TOKEN, model->context_tokens),
                   .output_tokens = (int64_t)json_dumpb(reply->parts, NULL, 0, JSON_COMPACT) / BYTES_PER_TOKEN};
    return price_micros(&model->price, &usage);
}

static const char *header_of(const Attempt *attempt, const char *name)
{
    return attempt->response ? http_header(attempt->response, name) : NULL;
}

static bool is_passing(const GError *fault)
{
    return error_is(fault, ERROR_UNAVAILABLE) || error_is(fault, ERROR_RATE_LIMITED) ||
           error_is(fault, ERROR_TIMED_OUT);
}

static bool worth_retrying(const Attempt *attempt, const GError *fault)
{
    const char *advice = header_of(attempt, "x-should-retry");
    return advice ? g_str_equal(advice, "true") : is_passing(fault);
}

static bool give_up(const Model *model, unsigned failures, double delay_s, GError **fault, GError **error)
{
    if (!is_passing(*fault))
        return fail_take(error, fault);
    fail(error, error_code(*fault), "%s gave no reply in %u %s: %s", model->name, failures,
         failures == 1 ? "try" : "tries", (*fault)->message);
    if (delay_s <= LONGEST_DELAY_S)
        return fail_next_step(error, "Reply \"continue\" in a moment; the work so far is kept.");
    g_autofree char *delay = text_duration((int64_t)MIN(delay_s, G_MAXINT32));
    return fail_next_step(error, "The provider asks for a wait of %s. Reply \"continue\" then.", delay);
}

ModelReply *model_send(const Model *model, const ModelRequest *request, Usage *spent, Wait wait, GError **error)
{
    json_t *written = model->protocol->write_request(model, request);
    g_autofree char *body = json_format(written);
    json_decref(written);
    for (unsigned failures = 1, silences = 0;; failures++) {
        g_auto(Attempt) attempt = {.partial = partial_reply_new(model->protocol), .start = g_string_new(NULL)};
        attempt.parser = sse_new(MAX_EVENT_BYTES, partial_reply_read_event, attempt.partial);
        g_autoptr(GError) fault = NULL;
        bool ok = exchange(model, body, &attempt, wait, &fault) && check_ending(model, &attempt, &fault);
        add_usage(model, &attempt.partial->usage, spent);
        ModelReply *reply = ok ? reply_of(attempt.partial) : NULL;
        if (reply && reply->tokens == 0 && attempt.partial->usage.cost_micros == 0)
            spent->cost_micros += estimate_micros(model, body, reply);
        if (reply)
            return reply;
        if (!wait_check(wait, error))
            return NULL;
        silences += error_is(fault, ERROR_TIMED_OUT);
        double delay_s =
            fault_delay_s(failures, header_of(&attempt, "retry-after-ms"), header_of(&attempt, "retry-after"));
        if (!worth_retrying(&attempt, fault) || failures > model->retries || silences == MAX_SILENCES ||
            delay_s > LONGEST_DELAY_S)
            return or_null(give_up(model, failures, delay_s, &fault, error));
        log_warn("asking %s again in %.1f s: %s", model->name, delay_s, fault->message);
        if (request->retrying)
            request->retrying(request->data, fault);
        if (!wait_sleep(delay_s, wait, error))
            return NULL;
    }
}

void model_reply_free(ModelReply *reply)
{
    if (reply)
        json_decref(reply->parts);
    g_free(reply);
}
