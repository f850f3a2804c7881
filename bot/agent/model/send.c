/* One request to the model, and whether it is worth another try. */
#include <string.h>

#include "base/error.h"
#include "base/http/http.h"
#include "base/http/sse.h"
#include "base/json.h"
#include "base/json_escapes.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "bot/agent/model/charge.h"
#include "bot/agent/model/faults.h"
#include "bot/agent/model/google.h"
#include "bot/agent/model/protocol.h"
#include "bot/agent/model/providers.h"

enum {
    MAX_EVENT_BYTES = 16 << 20,
    MAX_STREAM_BYTES = 128 << 20,
    KEPT_START_BYTES = 16384,
    LONGEST_DELAY_S = 300,
    MAX_SILENCES = 3,       /* each costs model_idle_s */
    MAX_BROKEN_REPLIES = 5, /* each is paid for */
};

typedef struct {
    PartialReply *partial;
    SseParser *parser;
    GString *start; /* of the body, in case it is no stream */
    HttpResponse *response;
    json_t *complaint; /* the server's error, if it sent one */
    bool is_whole;
} Attempt;

static void attempt_clear(Attempt *attempt)
{
    if (!attempt->partial)
        return;
    partial_reply_free(attempt->partial);
    sse_free(attempt->parser);
    g_string_free(attempt->start, TRUE);
    http_response_free(attempt->response);
    json_decref(attempt->complaint);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempt, attempt_clear)

static bool on_data(void *data, const char *chunk, size_t size, GError **error)
{
    Attempt *attempt = data;
    g_string_append_len(attempt->start, chunk, (gssize)MIN(size, KEPT_START_BYTES - attempt->start->len));
    return sse_feed(attempt->parser, chunk, size, error);
}

static char *address_of(const Model *model)
{
    if (!(model->quirks & QUIRK_VERTEX))
        return g_strconcat(model->url, model->protocol->path, NULL);
    g_autofree char *id = g_uri_escape_string(model->id, "@", FALSE);
    return g_strconcat(model->url, "/models/", id, ":streamRawPredict", NULL);
}

/* An array of "name: value" that ends with NULL. */
static GPtrArray *write_headers(const Model *model, HttpRequest *request, Wait wait, GError **error)
{
    const Protocol *protocol = model->protocol;
    json_auto_t *headers = json_pack("{s:s}", "content-type", "application/json");
    const char *key_header = model->quirks & QUIRK_BEARER ? NULL : protocol->key_header;
    if (!credentials_apply(&model->credentials, key_header, headers, request, wait, error))
        return NULL;
    if (protocol->add_headers)
        protocol->add_headers(model, headers);
    GPtrArray *lines = g_ptr_array_new_with_free_func((GDestroyNotify)secret_free);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (headers, name, value)
        g_ptr_array_add(lines, g_strconcat(name, ": ", json_string_value(value), NULL));
    g_ptr_array_add(lines, NULL);
    return lines;
}

static bool exchange(const Model *model, const char *body, Attempt *attempt, Wait wait, GError **error)
{
    g_autofree char *url = address_of(model);
    HttpRequest request = {.url = url,
                           .body = body,
                           .body_size = strlen(body),
                           .max_bytes = MAX_STREAM_BYTES,
                           .idle_s = (double)model->idle_s,
                           .on_data = on_data,
                           .data = attempt,
                           .complete = &attempt->partial->closed};
    g_autoptr(GPtrArray) headers = write_headers(model, &request, wait, error);
    if (!headers)
        return false;
    request.headers = (const char *const *)headers->pdata;
    g_autoptr(GError) broken = NULL;
    attempt->response = http_send(&request, wait, &broken);
    if (error_is(broken, ERROR_TOO_LARGE))
        fail_next_step(&broken, "Ask for the work in smaller pieces. If it recurs, the model's server is at fault.");
    if (error_is(broken, ERROR_UNAVAILABLE) && attempt->start->len == 0)
        fault_review_connection(&broken);
    /* How the connection ends does not matter once the reply is whole. */
    return attempt->response || attempt->partial->closed || fail_take(error, &broken);
}

static bool explain_no_ending(const Model *model, Attempt *attempt, GError **error)
{
    const HttpResponse *response = attempt->response;
    long status = response ? response->status : 200;
    const GString *body = status / 100 == 2 ? attempt->start : response->body;
    json_auto_t *parsed = json_parse_foreign(body->str, body->len, NULL);
    if (status / 100 != 2 || json_object_get(json_array_get(parsed, 0) ?: parsed, "error")) {
        attempt->complaint = json_incref(parsed) ?: json_text(body->str);
        return fault_explain(model, status / 100 == 2 ? 200 : status, attempt->complaint, error);
    }
    g_autofree char *said = fault_quote_text(body->str, body->len);
    if (*said && !g_regex_match(REGEX("^(\xEF\xBB\xBF)?(data|event|id|retry)?:", G_REGEX_RAW | G_REGEX_MULTILINE),
                                body->str, 0, NULL))
        return fail(error, ERROR_NOT_CONFIGURED,
                    "the server for %s answered, but not with a stream of events: %s" NEXT_STEP
                    "Check that THIMBLE_MODEL_URL is the base URL of the API, ending in /v1.",
                    model->name, said);
    /* What the model had written is not the server's word on the matter, and stays out of the log. */
    const PartialReply *partial = attempt->partial;
    g_autofree char *remark = partial->remark ? json_format(partial->remark) : NULL;
    g_autofree char *last = remark ? fault_quote_text(remark, strlen(remark)) : NULL;
    const char *words = last ?: partial->pieces->len == 0 ? said : "";
    return fail(error, ERROR_UNAVAILABLE, "the reply broke off before its end%s%s", *words ? ", after " : "", words);
}

static bool explain_refusal(const Model *model, const PartialReply *partial, GError **error)
{
    const char *words = partial->refusal->len ? partial->refusal->str : partial->stop_reason ?: "no reason given";
    g_autofree char *said = fault_quote_text(words, strlen(words));
    bool could_fall_back = model->protocol == &anthropic_protocol && !model->falls_back;
    return fail(error, ERROR_MODEL_REFUSED,
                "%s declined to go on: %s" NEXT_STEP "Reword the request; the model will not see this turn again.%s",
                model->name, said,
                could_fall_back ? " An admin can let another model answer: `thimble config set model_fallback true`."
                                : "");
}

static bool check_ending(const Model *model, Attempt *attempt, GError **error)
{
    const PartialReply *partial = attempt->partial;
    switch (partial->state) {
    case REPLY_OPEN:
        return explain_no_ending(model, attempt, error);
    case REPLY_FAULTED:
        attempt->complaint = json_incref(partial->fault);
        return fault_explain(model, 200, partial->fault, error);
    case REPLY_OVERFLOWED:
        return fail(error, ERROR_CONTEXT_OVERFLOW, "the conversation filled the context of %s", model->name);
    case REPLY_REFUSED:
        return explain_refusal(model, partial, error);
    default:
        return true;
    }
}

static ModelReply *reply_of(const PartialReply *partial)
{
    const Usage *usage = &partial->usage;
    ModelReply *reply = g_new(ModelReply, 1);
    *reply = (ModelReply){
        .parts = partial_reply_parts(partial),
        .ending = partial->state == REPLY_CUT_OFF ? MODEL_CUT_OFF : MODEL_FINISHED,
        .tokens = usage->input_tokens + usage->cache_read_tokens + usage->cache_write_tokens + usage->output_tokens,
        .usage = *usage,
        .stop_reason = g_strdup(partial->stop_reason),
        .fallback = g_strdup(partial->fallback),
    };
    return reply;
}

static ModelReply *send_body(const Model *model, const ModelRequest *request, const char *body, Attempt *attempt,
                             Wait wait, GError **error)
{
    attempt_clear(attempt);
    *attempt = (Attempt){.partial = partial_reply_new(model->protocol), .start = g_string_new(NULL)};
    attempt->parser = sse_new(MAX_EVENT_BYTES, partial_reply_read_event, attempt->partial);
    attempt->is_whole = exchange(model, body, attempt, wait, error) && check_ending(model, attempt, error);
    g_autoptr(ModelReply) reply = attempt->is_whole ? reply_of(attempt->partial) : NULL;
    bool charged = charge_attempt(model, request, strlen(body), attempt->partial, reply, reply ? error : NULL);
    return charged ? g_steal_pointer(&reply) : NULL;
}

/* Takes on a quirk that the server's error asks for. Returns the new body, or NULL if it would be the same. */
static char *adapt(Model *model, const ModelRequest *request, const char *body, const json_t *complaint)
{
    for (unsigned quirk = 0; complaint && (quirk = fault_quirk(model, complaint));) {
        model->quirks |= quirk;
        g_autofree char *adapted = protocol_write_body(model, request);
        if (!g_str_equal(adapted, body))
            return g_steal_pointer(&adapted);
    }
    return NULL;
}

/* Sends it again at once where the error says what to change. A quirk is kept only once it has helped. */
static ModelReply *send_adapting(const Model *model, const ModelRequest *request, Attempt *attempt, Wait wait,
                                 GError **error)
{
    Model adapted = *model;
    g_autofree char *body = protocol_write_body(model, request);
    for (bool may_renew = model->credentials.google != NULL;;) {
        g_autoptr(GError) fault = NULL;
        ModelReply *reply = send_body(&adapted, request, body, attempt, wait, &fault);
        if (reply && adapted.quirks != model->quirks)
            provider_remember(&adapted);
        if (reply)
            return reply;
        if (may_renew && attempt->response && attempt->response->status == 401) {
            google_token_discard();
            may_renew = false;
            continue;
        }
        char *next = error_is(fault, ERROR_INVALID) ? adapt(&adapted, request, body, attempt->complaint) : NULL;
        if (!next)
            return or_null(fail_take(error, &fault));
        log_warn("changing the request to suit its server: %s", fault->message);
        g_free(body);
        body = next;
    }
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

/* An outage gets all of model_retries. Silence and a reply that cannot be read are dear, and get only a few. */
static void count_failure(const Model *model, const Attempt *attempt, const GError *fault, ModelTries *tries)
{
    const char *advice = header_of(attempt, "x-should-retry");
    bool may_pass = advice ? g_str_equal(advice, "true") : is_passing(fault);
    if (!may_pass && !is_passing(fault))
        return;
    bool is_silence = error_is(fault, ERROR_TIMED_OUT);
    tries->failures++;
    tries->silences += is_silence;
    tries->broken_replies += !is_silence && attempt->start->len > 0 && !attempt->complaint;
    tries->delay_s =
        fault_delay_s(tries->failures, header_of(attempt, "retry-after-ms"), header_of(attempt, "retry-after"));
    tries->again = may_pass && tries->failures <= model->retries && tries->silences < MAX_SILENCES &&
                   tries->broken_replies < MAX_BROKEN_REPLIES && tries->delay_s <= LONGEST_DELAY_S;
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

ModelReply *model_send(const Model *model, const ModelRequest *request, ModelTries *tries, Wait wait, GError **error)
{
    g_auto(Attempt) attempt = {0};
    g_autoptr(GError) fault = NULL;
    tries->again = false;
    ModelReply *reply = send_adapting(model, request, &attempt, wait, &fault);
    if (reply) {
        *tries = (ModelTries){0};
        return reply;
    }
    if (!wait_check(wait, error))
        return NULL;
    if (attempt.is_whole) /* the store has failed, not the model */
        return or_null(fail_take(error, &fault));
    count_failure(model, &attempt, fault, tries);
    return or_null(tries->again ? fail_take(error, &fault)
                                : give_up(model, tries->failures, tries->delay_s, &fault, error));
}

void model_reply_free(ModelReply *reply)
{
    if (!reply)
        return;
    json_decref(reply->parts);
    g_free(reply->stop_reason);
    g_free(reply->fallback);
    g_free(reply);
}
