#include <string.h>

#include "base/error.h"
#include "bot/agent/model/faults.h"
#include "bot/agent/model/protocol.h"

typedef struct {
    const char *name;
    long status;
    const char *body; /* ' stands for " */
    ErrorCode code;
    const char *said; /* in the reason or the next step; optional */
} Row;

static const Row rows[] = {
    {"/faults/html-from-a-proxy", 502, "<html>", ERROR_UNAVAILABLE, NULL},
    {"/faults/conflict-passes", 409, "{}", ERROR_UNAVAILABLE, NULL},
    {"/faults/redirect", 308, "", ERROR_NOT_CONFIGURED, NULL},
    {"/faults/unknown-model", 404, "{'error':'model not found'}", ERROR_NOT_CONFIGURED, NULL},
    {"/faults/rate-limit", 429, "{'error':{'type':'rate_limit_error'}}", ERROR_RATE_LIMITED, NULL},
    {"/faults/spend-limit", 429,
     "{'error':{'type':'rate_limit_error','details':{'error_code':'enforced_spend_limit_reached'}}}",
     ERROR_BUDGET_EXHAUSTED, NULL},
    {"/faults/quota-in-a-stream", 200, "{'type':'error','code':'insufficient_quota'}", ERROR_BUDGET_EXHAUSTED, NULL},
    {"/faults/no-credit-in-a-stream", 200, "{'error':{'code':402}}", ERROR_BUDGET_EXHAUSTED, NULL},
    {"/faults/overload-in-a-stream", 200, "{'error':{'type':'overloaded_error'}}", ERROR_UNAVAILABLE, NULL},
    {"/faults/rejection-in-a-stream", 200, "{'error':{'type':'invalid_request_error'}}", ERROR_INVALID, NULL},
    {"/faults/overflow-in-a-stream", 200, "{'error':{'type':'invalid_request_error','code':'context_length_exceeded'}}",
     ERROR_CONTEXT_OVERFLOW, NULL},
    {"/faults/overflow-at-vllm", 400, "{'message':'maximum context length is 4096 tokens'}", ERROR_CONTEXT_OVERFLOW,
     NULL},
    {"/faults/overflow-upstream", 400, "{'error':{'metadata':{'raw':'Prompt is too long'}}}", ERROR_CONTEXT_OVERFLOW,
     NULL},
    {"/faults/no-sight", 500, "{'error':{'message':'image input is not supported'}}", ERROR_INVALID, NULL},
    {"/faults/lost-reasoning", 404, "{'error':{'message':'Item with id rs_1 not found'}}", ERROR_INVALID, NULL},
    {"/faults/wrong-key", 401, "{'error':{'code':'invalid_api_key'}}", ERROR_BAD_CREDENTIALS, NULL},
    {"/faults/gemini-list", 400, "[{'error':{'message':'Bad part.'}}]", ERROR_INVALID, "HTTP 400: Bad part."},
    {"/faults/gemini-wrong-key", 400, "[{'error':{'message':'API key not valid.'}}]", ERROR_BAD_CREDENTIALS,
     "not valid"},
    {"/faults/policy", 200, "{'error':{'code':'bio_policy','message':'Flagged.'}}", ERROR_MODEL_REFUSED, "Flagged."},
    {"/faults/picture-policy", 200, "{'error':{'code':'image_content_policy_violation'}}", ERROR_MODEL_REFUSED,
     "image_"},
    {"/faults/residency", 200, "{'error':{'code':'data_residency_mismatch'}}", ERROR_NOT_CONFIGURED, "region"},
    {"/faults/unknown-code-is-permanent", 200, "{'error':{'code':'image_too_small'}}", ERROR_INVALID,
     "image_too_small"},
    {"/faults/server-code-passes", 200, "{'error':{'code':'server_error'}}", ERROR_UNAVAILABLE, NULL},
    {"/faults/status-as-text", 200, "{'error':{'type':'None','code':'503'}}", ERROR_UNAVAILABLE, NULL},
    {"/faults/no-kind-passes", 200, "{'type':'error','message':'Oops'}", ERROR_UNAVAILABLE, "Oops"},
    {"/faults/workspace", 400, "{'error':{'message':'anthropic-workspace-id is required'}}", ERROR_NOT_CONFIGURED,
     "THIMBLE_MODEL_HEADERS"},
    {"/faults/page", 403, "<html><style>p{}</style><p>Blocked by <b>policy</b></p>", ERROR_BAD_CREDENTIALS,
     "(HTTP 403: Blocked by policy)"},
    {"/faults/plain-text", 502, "no healthy upstream", ERROR_UNAVAILABLE, "no healthy upstream"},
    {"/faults/detail", 422, "{'detail':[{'msg':'Extra inputs'}]}", ERROR_INVALID, "Extra inputs"},
    {"/faults/label-and-message", 400, "{'error':'Bad Request','message':'No such field'}", ERROR_INVALID,
     "No such field"},
    {"/faults/upstream", 400, "{'error':{'message':'Provider error','metadata':{'raw':'Bad id'}}}", ERROR_INVALID,
     "Bad id"},
    {"/faults/permanent-500", 500, "{'error':{'message':'tools param requires --jinja flag'}}", ERROR_NOT_CONFIGURED,
     "Start llama"},
};

static void test_row(const void *data)
{
    const Row *row = data;
    const Model model = {.protocol = &chat_protocol, .name = "chat/m", .id = "m", .credentials.key = "k"};
    g_autofree char *text = g_strdelimit(g_strdup(row->body), "'", '"');
    json_auto_t *body = json_loads(text, 0, NULL) ?: json_string(text);
    g_autoptr(GError) error = NULL;
    g_assert_false(fault_explain(&model, row->status, body, &error));
    g_assert_error(error, THIMBLE_ERROR, (int)row->code);
    g_autofree char *described = error_describe(error);
    if (row->said && !strstr(described, row->said))
        g_error("got %s", described);
}

static void test_connections(void)
{
    g_autoptr(GError) refused = NULL;
    g_autoptr(GError) untrusted = NULL;
    fail(&refused, ERROR_UNAVAILABLE, "Couldn't connect to server");
    fail(&untrusted, ERROR_UNAVAILABLE, "SSL certificate problem: self-signed certificate");
    fault_review_connection(&refused);
    fault_review_connection(&untrusted);
    g_assert_error(refused, THIMBLE_ERROR, ERROR_UNAVAILABLE);
    g_assert_error(untrusted, THIMBLE_ERROR, ERROR_NOT_CONFIGURED);

    static const int statuses[] = {403, 407, 502};
    for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++) {
        g_autoptr(GError) fault = NULL;
        fail(&fault, ERROR_UNAVAILABLE, "https://model.test:443: the proxy answered %d", statuses[i]);
        fault_review_connection(&fault);
        g_assert_true(error_is(fault, statuses[i] < 500 ? ERROR_NOT_CONFIGURED : ERROR_UNAVAILABLE));
    }
}

static void test_delays(void)
{
    g_assert_cmpfloat(fault_delay_s(1, "1500", "9"), ==, 1.5);
    g_assert_cmpfloat(fault_delay_s(1, "soon", "9"), ==, 9);
    g_assert_cmpfloat(fault_delay_s(1, NULL, "Wed, 21 Oct 2015 07:28:00 GMT"), ==, 0);
    g_assert_cmpfloat(fault_delay_s(1, NULL, "Fri, 01 Jan 2100 00:00:00 GMT"), >, 1e6);
    g_assert_cmpfloat_with_epsilon(fault_delay_s(1, NULL, "nan"), 0.4375, 0.0626);
    g_assert_cmpfloat_with_epsilon(fault_delay_s(50, NULL, NULL), 13.125, 1.88);
    g_assert_cmpfloat(fault_delay_s(20, NULL, "1"), >, 11);
    g_assert_cmpfloat(fault_delay_s(20, NULL, "60"), ==, 60);
}

static void test_prices(void)
{
    const char *table = "anthropic/a=4,20,0.2,5  anthropic/*=1,2";
    const Usage usage = {.input_tokens = 1, .output_tokens = 10, .cache_read_tokens = 100, .cache_write_tokens = 1000};
    Price price = {0};
    g_assert_true(price_find(table, "anthropic/a", &price, NULL));
    g_assert_cmpint(price_micros(&price, &usage), ==, 4 + 200 + 20 + 5000);
    g_assert_true(price_find(table, "anthropic/b", &price, NULL));
    g_assert_cmpint(price_micros(&price, &usage), ==, 1 + 20 + 100 + 1000);
    g_assert_true(price_find(table, "chat/c", &price, NULL));
    g_assert_cmpint(price_micros(&price, &usage), ==, 30 + 1500 + 300 + 37500);
    const char *wrong[] = {"a", "a=1", "a=1,x", "a=-1,2", "a=nan,2", "a=1,2,3,4,5", "a=1,2 b=$1,2"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        g_assert_false(price_find(wrong[i], "a", &price, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].name, &rows[i], test_row);
    g_test_add_func("/faults/connections", test_connections);
    g_test_add_func("/faults/delays", test_delays);
    g_test_add_func("/prices", test_prices);
    return g_test_run();
}
