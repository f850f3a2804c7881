/* What a model's id and address, or its server's error, say about how to ask it. */
#include "bot/agent/model/providers.h"

typedef struct {
    const char *name;
    char *id, *url;
    const char *said; /* optional */
    unsigned quirks;
} Row;

#define LOCAL "http://127.0.0.1/v1"

static const Row rows[] = {
    {"/providers/plain", "llama", LOCAL, NULL, 0},
    {"/providers/claude-by-any-name", "bedrock/us.anthropic.Claude-opus-5-6", LOCAL, NULL, QUIRK_CACHES_MARKED},
    {"/providers/devstral", "mistralai/Devstral-Small", LOCAL, NULL, QUIRK_NO_USER_AFTER_TOOL},
    {"/providers/azure", "d", "https://acme.openai.azure.com/openai/v1", NULL, QUIRK_MAX_COMPLETION_TOKENS},
    {"/providers/mantle", "m", "https://bedrock-mantle.us-east-1.api.aws/anthropic/v1", NULL, QUIRK_BEARER},
    {"/providers/ttl-first", "m", LOCAL, "system.0.cache_control.ttl: extra inputs", QUIRK_NO_CACHE_TTL},
    {"/providers/marks", "m", LOCAL, "cache_control: extra inputs", QUIRK_NO_CACHE_MARKS},
    {"/providers/another-error", "m", LOCAL, "max_tokens is too large", 0},
};

static void test_row(const void *data)
{
    const Row *row = data;
    Model model = {.name = row->id, .id = row->id, .url = row->url};
    g_assert_cmpuint(row->said ? provider_quirk_in(&model, row->said) : provider_quirks(&model), ==, row->quirks);
}

static void test_memory_is_for_one_model_at_one_address(void)
{
    provider_remember(&(Model){.name = "chat/a", .url = LOCAL, .quirks = QUIRK_SHORT_CALL_IDS});
    g_assert_cmpuint(provider_quirks(&(Model){.name = "chat/a", .id = "a", .url = LOCAL}), ==, QUIRK_SHORT_CALL_IDS);
    g_assert_cmpuint(provider_quirks(&(Model){.name = "chat/b", .id = "b", .url = LOCAL}), ==, 0);
    g_assert_cmpuint(provider_quirks(&(Model){.name = "chat/a", .id = "a", .url = LOCAL "/other"}), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].name, &rows[i], test_row);
    g_test_add_func("/providers/memory", test_memory_is_for_one_model_at_one_address);
    return g_test_run();
}
