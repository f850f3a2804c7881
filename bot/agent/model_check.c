#include "bot/agent/model_check.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/model/providers.h"
#include "bot/store/files.h"
#include "bot/tools/table.h"

#define REQUEST \
    "This is a test of the connection. Call the tool read_file with the path /workspace/attachments/check.png. Then " \
    "reply with the colour of that picture, in one word."
/* 64 by 64 pixels. */
#define GREEN_PNG \
    "iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAIAAAAlC+aJAAAATElEQVR42u3PQQkAAAgAseufxohG8C0MVmA1/SYgICAgICAgICAg" \
    "ICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgcFm9wQCm4tMdPQAAAABJRU5ErkJggg=="

enum {
    FIRST_OUTPUT_TOKENS = 512, /* so that a small model that rambles ends within the check's time */
    MAX_QUOTED_BYTES = 200,
    BYTES_PER_TOKEN = 4,
};

typedef struct {
    Model *model;
    ModelRequest request;
    Wait wait;
} Check;

/* A turn's advice is for the person in its thread. NULL where that suits the operator too. */
static const char *fix_for(const GError *fault)
{
    switch (error_code(fault)) {
    case ERROR_UNAVAILABLE:
    case ERROR_TIMED_OUT:
        return "Check THIMBLE_MODEL_URL, that its server runs, and that this machine reaches it (https_proxy). If the "
               "provider has an outage, try again later.";
    case ERROR_RATE_LIMITED:
        return "Try again in a moment, or raise the account's limits at the provider.";
    case ERROR_CONTEXT_OVERFLOW:
        return "Give the model a context of at least 16384 tokens at its server.";
    case ERROR_INVALID:
    case ERROR_MODEL_REFUSED:
        return "Choose a model and a server that take tool calls. If the server names a limit or an option, change "
               "that model_ setting with `thimble config set`; a header goes in THIMBLE_MODEL_HEADERS.";
    default:
        return NULL;
    }
}

static ModelReply *ask(Check *check, GError **error)
{
    /* The request before may have learnt one. */
    check->model->quirks = provider_quirks(check->model);
    g_autoptr(GError) fault = NULL;
    ModelReply *reply = model_send(check->model, &check->request, &(ModelTries){0}, check->wait, &fault);
    if (!reply && fix_for(fault))
        fail_next_step(&fault, "%s", fix_for(fault));
    return reply ?: or_null(fail_take(error, &fault));
}

static bool explain_no_call(const Check *check, const ModelReply *reply, GError **error)
{
    g_autofree char *text = parts_text(reply->parts);
    g_autofree char *said = text_one_line(text, MAX_QUOTED_BYTES);
    int64_t counted = reply->tokens - reply->usage.output_tokens;
    int64_t tool_tokens = (int64_t)json_dumpb(check->request.tools, NULL, 0, JSON_COMPACT) / BYTES_PER_TOKEN;
    return fail(error, ERROR_FAILED,
                "%s was asked to call a tool, and made no call%s; it said \"%s\"" NEXT_STEP
                "Choose a model that is trained to call tools. llama-server also needs --jinja and a chat template "
                "with tools, vLLM a --tool-call-parser, and Ollama a num_ctx of 16384 or more.",
                check->model->name,
                counted > 0 && counted < tool_tokens / 2 ? " (by the server's count of tokens, it never saw the tools)"
                                                         : "",
                said);
}

static ModelReply *ask_for_call(Check *check, GError **error)
{
    int64_t limit = check->model->output_tokens;
    check->model->output_tokens = MIN(limit, FIRST_OUTPUT_TOKENS);
    g_autoptr(ModelReply) reply = ask(check, error);
    check->model->output_tokens = limit;
    /* Its reasoning needs more room. */
    if (reply && reply->ending == MODEL_CUT_OFF && !parts_have(reply->parts, "text")) {
        model_reply_free(reply);
        reply = ask(check, error);
    }
    if (!reply)
        return or_null(fail_prefix(error, "a request with tools"));
    return parts_have(reply->parts, "call") ? g_steal_pointer(&reply) : or_null(explain_no_call(check, reply, error));
}

/* Adds the reply, and a result for each of its calls. Returns the first result's pictures. */
static json_t *add_results(Check *check, json_t *parts)
{
    json_t *items = check->request.items, *images = NULL, *part = NULL;
    json_array_append_new(
        items, json_pack("{s:s, s:s, s:O}", "role", "assistant", "model", check->model->name, "parts", parts));
    parts_mend_call_ids(parts, NULL);
    size_t index = 0;
    json_array_foreach (parts, index, part) {
        if (!part_is(part, "call"))
            continue;
        json_t *result = json_pack("{s:s, s:O, s:s, s:[]}", "role", "tool", "call", json_object_get(part, "id"), "text",
                                   "check.png is a picture.", "images");
        json_array_append_new(items, result);
        images = images ?: json_object_get(result, "images");
    }
    return images;
}

static bool add_picture(Store *store, json_t *images, GError **error)
{
    gsize size = 0;
    guchar *png = g_base64_decode(GREEN_PNG, &size);
    g_autoptr(GBytes) content = g_bytes_new_take(png, size);
    return json_array_append_new(images, files_add(store, "check.png", content, error)) == 0;
}

/* A request without the picture tells which of the two the server will not take. */
static ModelReply *send_result(Check *check, json_t *images, GError **error)
{
    bool has_picture = check->model->sees_images;
    if (has_picture && !add_picture(check->model->store, images, error))
        return NULL;
    g_autoptr(GError) fault = NULL;
    ModelReply *reply = ask(check, &fault);
    if (reply)
        return reply;
    json_array_clear(images);
    g_autoptr(ModelReply) without = has_picture && wait_check(check->wait, NULL) ? ask(check, NULL) : NULL;
    fail_prefix(&fault, "%s", without ? "a tool's result with a picture" : "a tool's result");
    if (without && !error_may_pass(fault))
        fail_next_step(&fault, "Choose a model that can see, or run `thimble config set model_images false`.");
    return or_null(fail_take(error, &fault));
}

static const char *describe_sight(const Model *model, const ModelReply *reply)
{
    g_autofree char *text = parts_text(reply->parts);
    g_autofree char *lower = g_ascii_strdown(text, -1);
    if (!model->sees_images)
        return "was sent no picture (model_images)";
    return strstr(lower, "green")
               ? "saw its picture"
               : "took its picture, but did not name the colour (if it cannot see, set model_images to false)";
}

static char *describe(const Model *model, const ModelReply *reply, bool brief, GError **error)
{
    Price price = {0};
    if (!price_find(model->prices, model->name, &price, error))
        return NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s called a tool, answered its result and %s", model->name, describe_sight(model, reply));
    if (reply->usage.cache_read_tokens > 0)
        g_string_append_printf(text, "; the second request was cached (%" G_GINT64_FORMAT " tokens)",
                               reply->usage.cache_read_tokens);
    else if (!brief)
        g_string_append(text,
                        "; the second request was not cached, so each step may cost the whole thread again (turn on "
                        "prompt caching at the server or gateway)");
    if (price.is_assumed)
        g_string_append_printf(text,
                               "; model_prices lacks it, so it is charged $%g in and $%g out for a million tokens",
                               price.input, price.output);
    else if (reply->usage.cost_micros == 0)
        g_string_append(text, "; it is counted as free, so no spending limit stops it (see model_prices)");
    return g_string_free(text, FALSE);
}

static json_t *describe_read_file(void)
{
    json_t *tools = tools_describe(OFFER_ALL);
    for (size_t i = json_array_size(tools); i-- > 0;)
        if (!g_str_equal(json_get_text(json_array_get(tools, i), "name", ""), "read_file"))
            json_array_remove(tools, i);
    return tools;
}

static char *run_check(Model *model, bool brief, Wait wait, GError **error)
{
    model->retries = 0;
    json_auto_t *tools = brief ? describe_read_file() : tools_describe(OFFER_ALL);
    json_auto_t *items = json_pack("[{s:s, s:s}]", "role", "user", "text", REQUEST);
    const char *system = brief ? "You are Thimble, a coding agent." : model_text("prompt.txt");
    Check check = {model, {system, tools, items, .cache_key = brief ? NULL : "thimble-doctor"}, wait};
    g_autoptr(ModelReply) first = ask_for_call(&check, error);
    g_autoptr(ModelReply) second = first ? send_result(&check, add_results(&check, first->parts), error) : NULL;
    if (second && json_array_size(second->parts) == 0)
        return or_null(fail(error, ERROR_FAILED,
                            "%s gave an empty reply to a tool's result (the server's reason: %s)" NEXT_STEP
                            "Choose a model that is trained to call tools, or raise model_output_tokens.",
                            model->name, second->stop_reason ?: "none"));
    return second ? describe(model, second, brief, error) : NULL;
}

char *model_check(Store *store, Config *config, Connections *connections, bool brief, Wait wait, GError **error)
{
    g_autoptr(Model) model = model_open(store, config, connections, NULL, error);
    return model ? run_check(model, brief, wait, error) : NULL;
}

char *model_check_named(Store *store, Config *config, Connections *connections, const char *name, Wait wait,
                        GError **error)
{
    g_autoptr(Model) model = model_open_named(store, config, connections, name, error);
    return model ? run_check(model, true, wait, error) : NULL;
}
