#include <glib.h>
#include <string.h>

#include "workspace/gateway/hello.h"

static void add_length(GString *out, size_t length, int size)
{
    while (size-- > 0)
        g_string_append_c(out, (char)(length >> (8 * size)));
}

static void add_server_name(GString *extensions, const char *name)
{
    add_length(extensions, 0, 2);
    add_length(extensions, strlen(name) + 5, 2);
    add_length(extensions, strlen(name) + 3, 2);
    add_length(extensions, 0, 1);
    add_length(extensions, strlen(name), 2);
    g_string_append(extensions, name);
}

/* A ClientHello with one extension for each name, in records of at most `record_size` bytes. */
static GString *client_hello(const char *names, size_t record_size)
{
    g_autoptr(GString) extensions = g_string_new_len("\0\x17\0\0", 4);
    g_auto(GStrv) list = g_strsplit(names, ",", -1);
    for (char **name = list; *name; name++)
        add_server_name(extensions, *name);
    static const char start[] = "\3\3"
                                "0123456789abcdef0123456789abcdef\0\0\2\x13\1\1\0";
    g_autoptr(GString) message = g_string_new("\1");
    add_length(message, sizeof start - 1 + 2 + extensions->len, 3);
    g_string_append_len(message, start, sizeof start - 1);
    add_length(message, extensions->len, 2);
    g_string_append_len(message, extensions->str, (gssize)extensions->len);

    GString *records = g_string_new(NULL);
    for (size_t done = 0; done < message->len; done += record_size) {
        size_t size = MIN(record_size, message->len - done);
        g_string_append(records, "\x16\3\1");
        add_length(records, size, 2);
        g_string_append_len(records, message->str + done, (gssize)size);
    }
    return records;
}

/* From a copy of the exact size, so that the sanitizer sees any read past it. */
static HelloResult parse(const char *data, size_t size, Hostname *name)
{
    g_autofree uint8_t *exact = g_memdup2(data, size);
    return hello_parse(exact, size, name);
}

static void assert_names(const char *data, size_t size, const char *expected)
{
    Hostname name;
    g_assert_cmpint(parse(data, size, &name), ==, expected ? HELLO_NAMED : HELLO_NAMELESS);
    if (!expected)
        return;
    g_assert_cmpstr(name.text, ==, expected);
    for (size_t part = 0; part < size; part++)
        g_assert_cmpint(parse(data, part, &name), ==, HELLO_INCOMPLETE);
}

typedef struct {
    const char *test, *given, *name;
} Case;

static const Case tls_cases[] = {
    {"/hello/tls/folds-case", "Shop.TEST", "shop.test"},
    {"/hello/tls/no-name", "", NULL},
    {"/hello/tls/two-names", "shop.test,other.test", NULL},
    {"/hello/tls/not-a-host-name", "shop.test/x", NULL},
};

static const Case http_cases[] = {
    {"/hello/http/plain", "GET / HTTP/1.1\r\nAccept: */*\r\nHost: shop.test\r\n\r\n", "shop.test"},
    {"/hello/http/port-case-and-spaces", "PUT /a HTTP/1.0\nhOST:\t Shop.test.:8080 \n\n", "shop.test"},
    {"/hello/http/no-host", "GET / HTTP/1.0\r\n\r\nHost: shop.test\r\n\r\n", NULL},
    {"/hello/http/two-hosts", "GET / HTTP/1.1\r\nHost: shop.test\r\nHost: other.test\r\n\r\n", NULL},
    {"/hello/http/user-in-host", "GET / HTTP/1.1\r\nHost: shop.test@other.test\r\n\r\n", NULL},
    {"/hello/http/empty-host", "GET / HTTP/1.1\r\nHost:\r\n\r\n", NULL},
    {"/hello/http/request-line-is-no-header", "Host: shop.test: / HTTP/1.1\r\n\r\n", NULL},
    {"/hello/ssh", "SSH-2.0-OpenSSH_9.2\r\n", NULL},
    {"/hello/redis", "*1\r\n", NULL},
};

static void test_tls(const void *data)
{
    const Case *row = data;
    static const size_t record_sizes[] = {1, 7, 16384};
    for (size_t i = 0; i < G_N_ELEMENTS(record_sizes); i++) {
        g_autoptr(GString) hello = client_hello(row->given, record_sizes[i]);
        assert_names(hello->str, hello->len, row->name);
    }
}

static void test_http(const void *data)
{
    const Case *row = data;
    assert_names(row->given, strlen(row->given), row->name);
}

static void test_endless_head_is_refused(void)
{
    g_autofree char *head = g_strnfill(HELLO_MAX_SIZE, 'A');
    assert_names(head, HELLO_MAX_SIZE, NULL);
}

static void test_any_changed_byte_gives_a_clean_name_or_none(void)
{
    g_autoptr(GString) hello = client_hello("shop.test", 40);
    for (size_t at = 0; at < hello->len; at++) {
        /* All 256 values, ending on the original. */
        for (int i = 0; i < 256; i++) {
            hello->str[at]++;
            Hostname name;
            if (parse(hello->str, hello->len, &name) == HELLO_NAMED)
                g_assert_cmpuint(strspn(name.text, "abcdefghijklmnopqrstuvwxyz0123456789._-"), ==, strlen(name.text));
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tls_cases); i++)
        g_test_add_data_func(tls_cases[i].test, &tls_cases[i], test_tls);
    for (size_t i = 0; i < G_N_ELEMENTS(http_cases); i++)
        g_test_add_data_func(http_cases[i].test, &http_cases[i], test_http);
    g_test_add_func("/hello/endless-head-is-refused", test_endless_head_is_refused);
    g_test_add_func("/hello/any-changed-byte", test_any_changed_byte_gives_a_clean_name_or_none);
    return g_test_run();
}
