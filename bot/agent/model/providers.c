#include "bot/agent/model/providers.h"

#include "base/lock.h"

/* A row applies if the model's id or its URL matches the pattern, or once an error has held the words. */
typedef struct {
    const char *id, *url, *words; /* in lower case; * matches anything */
    unsigned quirks;              /* how requests must differ; if none, the words have a meaning */
    Meaning meaning;
} Difference;

#define MEANS(code) .meaning = {ERROR_##code, NULL}
#define NEEDS(next_step) .meaning = {ERROR_NOT_CONFIGURED, next_step}
#define NEEDS_TOOLS NEEDS("Choose a model that can call tools.")
#define NEEDS_WORKSPACE \
    NEEDS("Set THIMBLE_MODEL_HEADERS to `anthropic-workspace-id: ID`, in the environment, with `thimble connection " \
          "set` or on the Connections page. Or use a key that belongs to one workspace.")

/* Of the rows with a meaning, the first match counts. */
static const Difference differences[] = {
    /* Anthropic, directly or through a gateway */
    {.id = "*claude*", .quirks = QUIRK_CACHES_MARKED},
    {.id = "anthropic/*", .quirks = QUIRK_CACHES_MARKED},
    {.id = "*claude-haiku-4*", .words = "adaptive thinking is not supported", .quirks = QUIRK_NO_EFFORT},
    {.words = "cache_control*ttl", .quirks = QUIRK_NO_CACHE_TTL},
    {.words = "cache_control", .quirks = QUIRK_NO_CACHE_MARKS},
    {.words = "eager_input_streaming", .quirks = QUIRK_NO_EAGER_INPUT},
    {.words = "anthropic-workspace-id", NEEDS_WORKSPACE},
    {.words = "not scoped to a*workspace", NEEDS_WORKSPACE},
    {.words = "fallbacks: ", NEEDS("This route has no fallback: run `thimble config set model_fallback false`.")},
    {.words = "credit balance is too low", MEANS(BUDGET_EXHAUSTED)},
    {.words = "spend_limit_", MEANS(BUDGET_EXHAUSTED)},
    {.words = "api usage limits", MEANS(BUDGET_EXHAUSTED)},
    {.words = "billing_error", MEANS(BUDGET_EXHAUSTED)},
    {.words = "prompt is too long", MEANS(CONTEXT_OVERFLOW)},
    {.words = "request_too_large", MEANS(CONTEXT_OVERFLOW)},

    /* Bedrock and Vertex */
    {.url = "https://bedrock-mantle.*", .quirks = QUIRK_BEARER},
    {.url = "https://claude.googleapis.com/*", .quirks = QUIRK_BEARER},
    {.url = "*/publishers/anthropic", .quirks = QUIRK_VERTEX | QUIRK_BEARER},
    {.words = "input is too long", MEANS(CONTEXT_OVERFLOW)},
    {.words = "on-demand throughput",
     NEEDS("Name an inference profile in THIMBLE_MODEL: put `global.` before the id.")},

    /* OpenAI and Azure */
    {.url = "https://*.openai.com/*", .quirks = QUIRK_MAX_COMPLETION_TOKENS},
    {.url = "https://*.openai.azure.com/*", .quirks = QUIRK_MAX_COMPLETION_TOKENS},
    {.words = "max_completion_tokens", .quirks = QUIRK_MAX_COMPLETION_TOKENS},
    {.words = "tools with reasoning_effort", NEEDS("Begin THIMBLE_MODEL with openai/ in place of chat/.")},
    {.words = "data_residency_mismatch", NEEDS("Set THIMBLE_MODEL_URL to the address of the project's region.")},
    {.words = "insufficient_quota", MEANS(BUDGET_EXHAUSTED)},
    {.words = "credit_balance_exhausted", MEANS(BUDGET_EXHAUSTED)},
    {.words = "context_length_exceeded", MEANS(CONTEXT_OVERFLOW)},
    {.words = "exceeds the context window", MEANS(CONTEXT_OVERFLOW)},
    {.words = "bio_policy", MEANS(MODEL_REFUSED)},
    {.words = "cyber_policy", MEANS(MODEL_REFUSED)},
    {.words = "policy_violation", MEANS(MODEL_REFUSED)},
    {.words = "\"content_filter\"", MEANS(MODEL_REFUSED)},
    {.words = "item with id", MEANS(INVALID)}, /* 404 for replayed reasoning */

    /* Gemini */
    {.words = "thought?signature", .quirks = QUIRK_SIGNED_CALLS},
    {.words = "exceeds the maximum number of tokens", MEANS(CONTEXT_OVERFLOW)},
    {.words = "api key not valid", MEANS(BAD_CREDENTIALS)},

    /* Mistral, also Codestral, Devstral and the like, wherever they run */
    {.id = "*stral*", .words = "'user' after role 'tool'", .quirks = QUIRK_NO_USER_AFTER_TOOL},
    {.id = "*xtral*", .words = "roles must alternate", .quirks = QUIRK_NO_USER_AFTER_TOOL},
    {.words = "with a length of 9", .quirks = QUIRK_SHORT_CALL_IDS},
    {.words = "stream_options", .quirks = QUIRK_NO_STREAM_OPTIONS},

    /* OpenRouter and LiteLLM */
    {.words = "support tool use", NEEDS_TOOLS},
    {.words = "budget_exceeded", MEANS(BUDGET_EXHAUSTED)},
    {.words = "image input", MEANS(INVALID)}, /* a model without sight: 404 here, and 500 at llama.cpp */
    {.words = "flagged", MEANS(INVALID)},     /* moderation, as a 403 */

    /* vLLM, llama.cpp and Ollama */
    {.words = "--enable-auto-tool-choice",
     NEEDS("Start vLLM with --enable-auto-tool-choice and a --tool-call-parser.")},
    {.words = "--jinja", NEEDS("Start llama-server with --jinja.")},
    {.words = "does not support tools", NEEDS_TOOLS},
    {.words = "maximum context length", MEANS(CONTEXT_OVERFLOW)},
    {.words = "exceeds the available context size", MEANS(CONTEXT_OVERFLOW)},
    {.words = "exceed_context_size_error", MEANS(CONTEXT_OVERFLOW)},
    {.words = "jinja exception", MEANS(INVALID)}, /* the model's template refuses the conversation, as a 500 */

    /* Any */
    {.words = "certificate",
     NEEDS("Check the server's certificate. For a company's own authority, set SSL_CERT_FILE.")},
    {.words = "the proxy answered 403", NEEDS("Have the proxy allow the model's host, or name the host in no_proxy.")},
    {.words = "the proxy answered 407", NEEDS("Check the login in https_proxy, and restart Thimble.")},
    {.words = "authentication_error", MEANS(BAD_CREDENTIALS)},
    {.words = "rate_limit", MEANS(RATE_LIMITED)},
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static json_t *remembered; /* {"URL NAME": quirks} */

static bool matches(const char *pattern, const char *text)
{
    g_autofree char *lower = pattern ? g_ascii_strdown(text, -1) : NULL;
    return pattern && g_pattern_match_simple(pattern, lower);
}

static bool is_said(const Difference *row, const char *said)
{
    g_autofree char *pattern = row->words ? g_strconcat("*", row->words, "*", NULL) : NULL;
    return pattern && g_pattern_match_simple(pattern, said);
}

unsigned provider_quirks(const Model *model)
{
    unsigned quirks = 0;
    for (const Difference *row = differences; row < differences + G_N_ELEMENTS(differences); row++)
        if (matches(row->id, model->id) || matches(row->url, model->url))
            quirks |= row->quirks;
    g_autofree char *key = g_strjoin(" ", model->url, model->name, NULL);
    HOLD(&lock);
    return quirks | (unsigned)json_integer_value(json_object_get(remembered, key));
}

unsigned provider_quirk_in(const Model *model, const char *said)
{
    for (const Difference *row = differences; row < differences + G_N_ELEMENTS(differences); row++)
        if (row->quirks & ~model->quirks && is_said(row, said))
            return row->quirks;
    return 0;
}

void provider_remember(const Model *model)
{
    g_autofree char *key = g_strjoin(" ", model->url, model->name, NULL);
    HOLD(&lock);
    remembered = remembered ?: json_object();
    json_object_set_new(remembered, key, json_integer(model->quirks));
}

bool provider_meaning_of(const char *said, Meaning *meaning)
{
    for (const Difference *row = differences; row < differences + G_N_ELEMENTS(differences); row++) {
        if (row->quirks || !is_said(row, said))
            continue;
        *meaning = row->meaning;
        return true;
    }
    return false;
}
