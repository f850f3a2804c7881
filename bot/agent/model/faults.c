#include "bot/agent/model/faults.h"

#include <curl/curl.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "bot/agent/model/protocol.h"
#include "bot/agent/model/providers.h"

enum { MAX_QUOTED_BYTES = 400, MAX_READ_BYTES = 16384, LONGEST_BACKOFF_S = 15, QUICK_TRIES = 8 };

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

/* Gemini wraps its error in a list. */
static const json_t *fault_in(const json_t *body)
{
    const json_t *outer = json_array_get(body, 0) ?: body;
    const json_t *inner = json_object_get(outer, "error");
    bool is_label = json_is_string(inner) && json_object_get(outer, "message");
    return inner && !json_is_null(inner) && !is_label ? inner : outer;
}

/* Only its start, since a server that repeats the request would have a person's words taken for its own. */
static char *lower_case_text(const json_t *fault)
{
    g_autofree char *text = json_is_string(fault) ? g_strdup(json_string_value(fault)) : json_format(fault);
    g_autofree char *start = text_from_bytes(text, strnlen(text, MAX_READ_BYTES));
    return g_ascii_strdown(start, -1);
}

/* An error within a stream has no status. One that names its kind passes only if that name says so. */
static ErrorCode code_in_stream(const json_t *fault)
{
    const char *code = json_get_text(fault, "code", "");
    long status = (long)json_get_int(fault, "code", g_ascii_strtoll(code, NULL, 10));
    if (status >= 300 && status < 600)
        return code_for_status(status);
    g_autofree char *kind = g_strconcat(part_is(fault, "error") ? "" : json_get_text(fault, "type", ""), code, NULL);
    const GRegex *passing = REGEX("server|api_?error|overload|time_?out|unavailable|internal|upstream|connect|stream|"
                                  "slow_down|capacity|throttl|too_many",
                                  G_REGEX_CASELESS);
    return !*kind || g_regex_match(passing, kind, 0, NULL) ? ERROR_UNAVAILABLE : ERROR_INVALID;
}

char *fault_quote_text(const char *text, size_t size)
{
    g_autofree char *valid = text_from_bytes(text, MIN(size, MAX_READ_BYTES));
    g_autofree char *masked = secret_mask(valid);
    const GRegex *markup = REGEX("<(script|style)\\b.*?(</\\1>|$)|<[^<>]*>", G_REGEX_CASELESS | G_REGEX_DOTALL);
    bool is_page = g_strchug(masked)[0] == '<';
    g_autofree char *words = is_page ? g_regex_replace_literal(markup, masked, -1, 0, " ", 0, NULL) : NULL;
    return text_one_line(g_strstrip(words ?: masked), MAX_QUOTED_BYTES);
}

/* The error's message; all of the error if it has none that is text. OpenRouter adds what its own provider said. */
static char *quote(long status, const json_t *fault)
{
    const char *message =
        json_string_value(fault) ?: json_get_text(fault, "message", json_get_text(fault, "detail", ""));
    const char *upstream = json_get_text(json_object_get(fault, "metadata"), "raw", NULL);
    g_autofree char *text =
        *message || json_is_string(fault) ? g_strjoin(": ", message, upstream, NULL) : json_format(fault);
    g_autofree char *line = fault_quote_text(text, strlen(text));
    if (status == 200)
        return g_strdup(*line ? line : "an error within the reply");
    return g_strdup_printf("HTTP %ld%s%s", status, *line ? ": " : "", line);
}

static bool explain_credentials(const Model *model, const char *said, GError **error)
{
    const Credentials *credentials = &model->credentials;
    if (credentials->key || credentials->aws_key_id || credentials->google)
        fail(error, ERROR_BAD_CREDENTIALS, "%s was refused for %s (%s)", credentials_name(credentials), model->name,
             said);
    else
        fail(error, ERROR_NOT_CONFIGURED, "THIMBLE_MODEL_KEY is not set, and %s needs it (%s)", model->name, said);
    if (credentials->aws_key_id)
        return fail_next_step(error, "Check the THIMBLE_AWS_ variables, the region and this machine's clock, and that "
                                     "the key's policy lets it invoke the model.");
    if (credentials->google)
        return fail_next_step(error, "Enable the model in the project, and give the service account the role "
                                     "roles/aiplatform.user there (roles/claude.user for claude.googleapis.com).");
    bool is_own = g_strcmp0(model->url, model->protocol->default_url) == 0 || !model->protocol->default_url;
    return fail_next_step(error, "Get a key %s%s and set THIMBLE_MODEL_KEY to it.%s",
                          is_own ? "" : "for the server at THIMBLE_MODEL_URL, or ", model->protocol->key_source,
                          is_own ? "" : " A header that the server wants goes in THIMBLE_MODEL_HEADERS.");
}

static bool explain(const Model *model, ErrorCode code, const char *said, GError **error)
{
    switch (code) {
    case ERROR_BAD_CREDENTIALS:
        return explain_credentials(model, said, error);
    case ERROR_BUDGET_EXHAUSTED:
        fail(error, code, "the account behind %s has no credit or quota left (%s)",
             credentials_name(&model->credentials), said);
        return fail_next_step(error, "Ask the operator to add credit, or raise the limit, at the model's provider.");
    case ERROR_NOT_CONFIGURED:
        fail(error, code, "the provider has no model %s at that address (%s)", model->id, said);
        return fail_next_step(error, "Check the model's name in THIMBLE_MODEL, and that THIMBLE_MODEL_URL is the base "
                                     "URL, which mostly ends in /v1.");
    case ERROR_CONTEXT_OVERFLOW:
        return fail(error, code, "the conversation is too long for %s (%s)", model->name, said);
    case ERROR_MODEL_REFUSED:
        return fail(error, code, "%s declined to go on (%s)", model->name, said);
    case ERROR_INVALID:
        fail(error, code, "%s rejected the request (%s)", model->name, said);
        return fail_next_step(error,
                              "Reword the message. If it names a limit or an option, an admin can change the "
                              "model_ settings with `thimble config set`; a header goes in THIMBLE_MODEL_HEADERS.");
    default:
        return fail(error, code, "%s", said);
    }
}

bool fault_explain(const Model *model, long status, const json_t *body, GError **error)
{
    const json_t *fault = fault_in(body);
    g_autofree char *said = quote(status, fault);
    g_autofree char *lower = lower_case_text(fault);
    Meaning meaning = {0};
    if (!provider_meaning_of(lower, &meaning))
        meaning.code = status == 200 ? code_in_stream(fault) : code_for_status(status);
    if (!meaning.next_step)
        return explain(model, meaning.code, said, error);
    return fail(error, meaning.code, "%s rejected the request (%s)" NEXT_STEP "%s", model->name, said,
                meaning.next_step);
}

void fault_review_connection(GError **fault)
{
    g_autofree char *said = g_strdup((*fault)->message);
    g_autofree char *lower = g_ascii_strdown(said, -1);
    Meaning meaning = {0};
    if (!provider_meaning_of(lower, &meaning) || !meaning.next_step)
        return;
    g_clear_error(fault);
    fail(fault, meaning.code, "%s" NEXT_STEP "%s", said, meaning.next_step);
}

unsigned fault_quirk(const Model *model, const json_t *body)
{
    g_autofree char *lower = lower_case_text(fault_in(body));
    return provider_quirk_in(model, lower);
}

static bool read_number(const char *text, double *number)
{
    char *end = NULL;
    *number = g_ascii_strtod(text ? text : "", &end);
    return !text_is_empty(text) && !*end && *number >= 0;
}

/* Negative if the server asks for nothing. */
static double asked_delay_s(const char *retry_after_ms, const char *retry_after)
{
    double number = 0;
    if (read_number(retry_after_ms, &number))
        return number / 1000;
    if (read_number(retry_after, &number))
        return number;
    time_t date = retry_after ? curl_getdate(retry_after, NULL) : -1;
    return date >= 0 ? fmax(0, difftime(date, time(NULL))) : -1;
}

double fault_delay_s(unsigned failures, const char *retry_after_ms, const char *retry_after)
{
    double asked = asked_delay_s(retry_after_ms, retry_after);
    double backoff = fmin(0.25 * pow(2, failures), LONGEST_BACKOFF_S) * g_random_double_range(0.75, 1);
    /* A server that keeps asking for a short wait must not use up the tries in the first seconds of an outage. */
    return asked >= 0 && failures <= QUICK_TRIES ? asked : fmax(asked, backoff);
}
