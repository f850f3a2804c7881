/* The first bytes of a connection: a TLS hello or an HTTP request from a workspace, or a proxy's reply. */
#include "base/proxy.h"
#include "tests/fuzz/fuzz.h"
#include "workspace/gateway/hello.h"

static void assert_is_a_name(const Hostname *name)
{
    Hostname again;
    g_assert_true(hostname_parse(name->text, strlen(name->text), &again));
    g_assert_cmpstr(again.text, ==, name->text);
}

static void assert_host_line_says(const uint8_t *data, size_t size, const Hostname *name)
{
    g_autofree char *text = text_from_bytes(data, size);
    g_autofree char *lower = g_ascii_strdown(text, -1);
    const char *line = strstr(lower, "\nhost:");
    g_assert_nonnull(line);
    line += strlen("\nhost:");
    g_assert_true(g_str_has_prefix(line + strspn(line, " \t\r\f"), name->text));
}

/* However the bytes are cut into packets, the gateway comes to the same verdict. */
static void assert_prefix_agrees(const uint8_t *data, size_t size, HelloResult whole, const Hostname *name)
{
    g_autofree uint8_t *exact = g_memdup2(data, size);
    Hostname early;
    HelloResult result = hello_parse(exact, size, &early);
    g_assert_true(result == HELLO_INCOMPLETE || result == whole);
    if (result == HELLO_NAMED)
        g_assert_cmpstr(early.text, ==, name->text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size = MIN(size, HELLO_MAX_SIZE);
    Hostname name;
    HelloResult result = hello_parse(data, size, &name);
    if (result == HELLO_NAMED)
        assert_is_a_name(&name);
    if (result == HELLO_NAMED && !hello_is_tls(data[0]))
        assert_host_line_says(data, size, &name);
    assert_prefix_agrees(data, fuzz_choose(data, size, 0, size), result, &name);

    int status = 0;
    size_t head = proxy_parse_reply(data, size, &status);
    g_assert_true(head == 0 || (head <= size && memcmp(data + head - 4, "\r\n\r\n", 4) == 0));
    return 0;
}
