/* What an admin gives: a rules document, a repository's name or URL, a proxy, and a command line of one word a line. */
#include "bot/rules/grants.h"
#include "bot/rules/shape.h"
#include "cli/usage.h"
#include "tests/fuzz/fuzz.h"
#include "workspace/gateway/proxy.h"

/* A document that was accepted is read again at every start, so it must be accepted again, unchanged. */
static void check_document(const char *text)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *rules = json_parse(text, strlen(text), NULL);
    if (!rules)
        return;
    bool accepted = rules_complete(rules, &error);
    assert_explained(accepted, error);
    if (!accepted)
        return;
    g_autofree char *stored = json_format(rules);
    json_auto_t *again = json_parse(stored, strlen(stored), NULL);
    g_assert_true(again && rules_complete(again, NULL) && json_equal(again, rules));
}

/* The name becomes a path beneath the mirrors' folder. */
static void check_repository(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *name = grant_parse_name(text, &error);
    assert_explained(name, error);
    if (!name)
        return;
    g_autofree char *placed = g_strconcat("/mirrors/", name, NULL);
    g_autofree char *resolved = g_canonicalize_filename(placed, NULL);
    g_assert_cmpstr(resolved, ==, placed);
    g_assert_true(strchr(name, '/') && strchr(name, '/') == strrchr(name, '/'));
}

static void check_proxy(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Proxy) proxy = proxy_parse(text, text, &error);
    assert_explained(proxy, error);
    if (!proxy_carries(proxy, "shop.test", 443))
        return;
    g_autofree char *request = proxy_connect_request(proxy, "shop.test", 443);
    g_assert_cmpstr(strstr(request, "\r\n\r\n"), ==, "\r\n\r\n");
}

static void check_command_line(const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, "\n", -1);
    int count = (int)g_strv_length(words);
    int used = 0;
    const CliCommand *command = usage_find(count, words, &used);
    if (!command)
        return;
    g_autoptr(GError) error = NULL;
    json_auto_t *arguments = usage_parse(command, count - used, words + used, &error);
    assert_explained(arguments, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = text_from_bytes(data, size);
    check_document(text);
    check_repository(text);
    check_proxy(text);
    check_command_line(text);
    return 0;
}
