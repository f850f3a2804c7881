#include "bot/agent/model/faults.h"

#include <curl/curl.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/model/protocol.h"

enum { MAX_QUOTED_BYTES = 400 };

/* Words in an error that say more than its status does. The first match counts. */
static const struct {
    const char *words;
    ErrorCode code;
} telltales[] = {
    {"insufficient_quota", ERROR_BUDGET_EXHAUSTED},
    {"credit_balance_exhausted", ERROR_BUDGET_EXHAUSTED},
    {"credit balance is too low", ERROR_BUDGET_EXHAUSTED},
    {"spend_limit_", ERROR_BUDGET_EXHAUSTED},
    {"api usage limits", ERROR_BUDGET_EXHAUSTED},
    {"billing_error", ERROR_BUDGET_EXHAUSTED},
    {"prompt is too long", ERROR_CONTEXT_OVERFLOW},
    {"context_length_exceeded", ERROR_CONTEXT_OVERFLOW},
    {"exceeds the context window", ERROR_CONTEXT_OVERFLOW},
    {"maximum context length", ERROR_CONTEXT_OVERFLOW},
    {"exceeds the available context size", ERROR_CONTEXT_OVERFLOW},
    {"exceed_context_size_error", ERROR_CONTEXT_OVERFLOW},
    {"request_too_large", ERROR_CONTEXT_OVERFLOW},
    {"image input", ERROR_INVALID},  /* a model without sight: 404 at OpenRouter, 500 at llama.cpp */
    {"item with id", ERROR_INVALID}, /* 404 for replayed reasoning */
    {"flagged", ERROR_INVALID},      /* moderation: 403 at OpenRouter */
    {"authentication_error", ERROR_BAD_CREDENTIALS},
    {"rate_limit", ERROR_RATE_LIMITED},
};

static ErrorCode code_for_status(long status)
{
    switch (status) {
    case 401:
    case 403:
        return ERROR_BAD_CREDENTIALS;
    case 402:
        return ERROR_BUDGET_EXHAUSTED;
    case 404:
    case 405:
        return ERROR_NOT_CONFIGURED;
    case 408:
    case 409:
        return ERROR_UNAVAILABLE;
    case 413:
        return ERROR_CONTEXT_OVERFLOW;
    case 429:
        return ERROR_RATE_LIMITED;
    default:
        return status / 100 == 3 ? ERROR_NOT_CONFIGURED : status / 100 == 4 ? ERROR_INVALID : ERROR_UNAVAILABLE;
    }
}

static ErrorCode classify(long status, const json_t *fault)
{
    g_autofree char *text = json_format(fault);
    g_autofree char *lower = g_ascii_strdown(text, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(telltales); i++)
        if (strstr(lower, telltales[i].words))
            return telltales[i].code;
    if (status != 200)
        return code_for_status(status);
    return strstr(lower, "\"invalid_") ? ERROR_INVALID : code_for_status((long)json_get_int(fault, "code", 500));
}

static char *quote(long status, const json_t *fault)
{
    const char *message = json_is_string(fault) ? json_string_value(fault) : json_get_text(fault, "message", "");
    g_autofree char *masked = secret_mask(message);
    g_autofree char *line = text_one_line(masked, MAX_QUOTED_BYTES);
    if (status == 200)
        return g_strdup(*line ? line : "an error within the reply");
    return g_strdup_printf("HTTP %ld%s%s", status, *line ? ": " : "", line);
}

bool fault_explain(const Model *model, long status, const json_t *body, GError **error)
{
    const json_t *inner = json_object_get(body, "error");
    const json_t *fault = inner && !json_is_null(inner) ? inner : body;
    g_autofree char *said = quote(status, fault);
    ErrorCode code = classify(status, fault);
    switch (code) {
    case ERROR_BAD_CREDENTIALS:
        if (model->key)
            fail(error, code, "THIMBLE_MODEL_KEY was refused for %s (%s)", model->name, said);
        else
            fail(error, ERROR_NOT_CONFIGURED, "THIMBLE_MODEL_KEY is not set, and %s needs it (%s)", model->name, said);
        return fail_next_step(error, "Get a key %s and set THIMBLE_MODEL_KEY to it.", model->protocol->key_source);
    case ERROR_BUDGET_EXHAUSTED:
        fail(error, code, "the account behind THIMBLE_MODEL_KEY has no credit or quota left (%s)", said);
        return fail_next_step(error, "Ask the operator to add credit, or raise the limit, at the model's provider.");
    case ERROR_NOT_CONFIGURED:
        fail(error, code, "the provider has no model %s at %s (%s)", model->id, model->protocol->path, said);
        return fail_next_step(error,
                              "Check the model's name in THIMBLE_MODEL, and that THIMBLE_MODEL_URL ends in /v1.");
    case ERROR_CONTEXT_OVERFLOW:
        return fail(error, code, "the conversation is too long for %s (%s)", model->name, said);
    case ERROR_INVALID:
        fail(error, code, "%s rejected the request (%s)", model->name, said);
        return fail_next_step(error, "Reword the message. If it names a limit or an option, an admin can change the "
                                     "model_ settings with `thimble config set`.");
    default:
        return fail(error, code, "%s", said);
    }
}

static bool read_number(const char *text, double *number)
{
    char *end = NULL;
    *number = g_ascii_strtod(text ? text : "", &end);
    return !text_is_empty(text) && !*end && *number >= 0;
}

double fault_delay_s(unsigned failures, const char *retry_after_ms, const char *retry_after)
{
    double number = 0;
    if (read_number(retry_after_ms, &number))
        return number / 1000;
    if (read_number(retry_after, &number))
        return number;
    time_t date = retry_after ? curl_getdate(retry_after, NULL) : -1;
    if (date >= 0)
        return fmax(0, difftime(date, time(NULL)));
    return fmin(0.25 * pow(2, failures), 8) * g_random_double_range(0.75, 1);
}
