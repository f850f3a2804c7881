#include <glib.h>
#include <string.h>

#include "workspace/gateway/dns.h"

#define HEADER "\x12\x34\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00"
#define TYPE_A "\x00\x01\x00\x01"
#define QUERY HEADER "\4Shop\4test\0" TYPE_A
#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1

typedef struct {
    const char *test;
    const uint8_t *packet;
    size_t size;
    const char *name; /* NULL if the packet is dropped */
} Case;

static const Case cases[] = {
    {"/dns/folds-case", BYTES(QUERY), "shop.test"},
    {"/dns/ignores-what-follows", BYTES(QUERY "\0\0\x29"), "shop.test"},
    {"/dns/root-is-no-host", BYTES(HEADER "\0" TYPE_A), ""},
    {"/dns/dot-in-a-label-is-no-host", BYTES(HEADER "\x09shop.test\0" TYPE_A), ""},
    {"/dns/markup-is-no-host", BYTES(HEADER "\4<@U>\0" TYPE_A), ""},
    {"/dns/nul-is-no-host", BYTES(HEADER "\3x\0y\0" TYPE_A), ""},
    {"/dns/drops-a-pointer", BYTES(HEADER "\xc0\x0c" TYPE_A), NULL},
    {"/dns/drops-a-response", BYTES("\0\0\x81\0\0\1\0\0\0\0\0\0\1x\0" TYPE_A), NULL},
    {"/dns/drops-two-questions", BYTES("\0\0\1\0\0\2\0\0\0\0\0\0\1x\0" TYPE_A), NULL},
    {"/dns/drops-another-class", BYTES(HEADER "\1x\0\0\1\0\3"), NULL},
};

static void test_case(const void *data)
{
    const Case *row = data;
    DnsQuestion question;
    g_assert_cmpstr(dns_parse_query(row->packet, row->size, &question) ? question.name.text : NULL, ==, row->name);
}

static void test_drops_every_truncation(void)
{
    for (size_t size = 1; size < sizeof QUERY - 1; size++) {
        g_autofree uint8_t *exact = g_memdup2(QUERY, size);
        g_assert_false(dns_parse_query(exact, size, &(DnsQuestion){0}));
    }
}

static void test_longest_name_fits_with_its_answer(void)
{
    for (int last = 61; last <= 62; last++) {
        uint8_t packet[DNS_MAX_PACKET] = HEADER;
        uint8_t *end = packet + sizeof HEADER - 1;
        for (int label = 0; label < 4; label++) {
            *end = label < 3 ? 63 : last;
            end = (uint8_t *)memset(end + 1, 'a', *end) + *end;
        }
        end = mempcpy(end, "\0" TYPE_A, 5);
        DnsQuestion question;
        bool parsed = dns_parse_query(packet, (size_t)(end - packet), &question);
        g_assert_cmpint(parsed, ==, last == 61);
        Address address;
        address_parse("::1", &address);
        if (parsed)
            g_assert_cmpuint(dns_write_reply(packet, &question, true, &address), <=, DNS_MAX_PACKET);
    }
}

static void assert_reply(bool known, const Address *address, const uint8_t *expected, size_t expected_size)
{
    uint8_t packet[DNS_MAX_PACKET] = QUERY;
    DnsQuestion question;
    g_assert_true(dns_parse_query(packet, sizeof QUERY - 1, &question));
    size_t size = dns_write_reply(packet, &question, known, address);
    g_assert_cmpmem(packet, size, expected, expected_size);
}

static void test_replies(void)
{
    Address address;
    address_parse("127.77.0.1", &address);
    assert_reply(
        true, &address,
        BYTES("\x12\x34\x85\x80\0\1\0\1\0\0\0\0\4Shop\4test\0" TYPE_A "\xc0\x0c" TYPE_A "\0\0\0\x0a\0\4\x7f\x4d\0\1"));
    assert_reply(true, NULL, BYTES("\x12\x34\x85\x80\0\1\0\0\0\0\0\0\4Shop\4test\0" TYPE_A));
    assert_reply(false, NULL, BYTES("\x12\x34\x85\x83\0\1\0\0\0\0\0\0\4Shop\4test\0" TYPE_A));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].test, &cases[i], test_case);
    g_test_add_func("/dns/drops-every-truncation", test_drops_every_truncation);
    g_test_add_func("/dns/longest-name-fits-with-its-answer", test_longest_name_fits_with_its_answer);
    g_test_add_func("/dns/replies", test_replies);
    return g_test_run();
}
