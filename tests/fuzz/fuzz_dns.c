/* A workspace's DNS query. The name that is checked must be the name that was asked, and the reply must fit. */
#include "tests/fuzz/fuzz.h"
#include "workspace/gateway/dns.h"

enum { HEADER = 12, TYPE_AND_CLASS = 4, RECORD_HEAD = 12 };

static void assert_name_was_asked(const uint8_t *packet, const DnsQuestion *question)
{
    g_auto(GStrv) labels = g_strsplit(question->name.text, ".", -1);
    const uint8_t *at = packet + HEADER;
    for (char **label = labels; *label; label++, at += 1 + *at) {
        g_assert_cmpuint(*at, ==, strlen(*label));
        g_assert_cmpint(g_ascii_strncasecmp((const char *)at + 1, *label, *at), ==, 0);
    }
    g_assert_true(*at == 0 && at + 1 + TYPE_AND_CLASS == packet + question->end);
}

static void assert_reply(const uint8_t *query, const DnsQuestion *question, bool known, const Address *address,
                         size_t answer_size)
{
    g_autofree uint8_t *packet = g_malloc0(DNS_MAX_PACKET);
    memcpy(packet, query, question->end);
    size_t size = dns_write_reply(packet, question, known, address);
    g_assert_cmpuint(size, ==, question->end + answer_size);
    g_assert_cmpmem(packet, 2, query, 2);
    g_assert_cmpmem(packet + HEADER, question->end - HEADER, query + HEADER, question->end - HEADER);
    g_assert_cmpuint(packet[7], ==, answer_size > 0);
    /* Or two resolvers could answer each other for ever. */
    g_assert_false(dns_parse_query(packet, size, &(DnsQuestion){0}));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    DnsQuestion question = {0};
    if (size > DNS_MAX_PACKET || !dns_parse_query(data, size, &question))
        return 0;
    g_assert_cmpuint(question.end, <=, size);
    if (*question.name.text)
        assert_name_was_asked(data, &question);
    const Address v4 = {.v4.sin_family = AF_INET};
    const Address v6 = {.v6.sin6_family = AF_INET6};
    assert_reply(data, &question, true, &v4, RECORD_HEAD + 4);
    assert_reply(data, &question, true, &v6, RECORD_HEAD + 16);
    assert_reply(data, &question, true, NULL, 0);
    assert_reply(data, &question, false, &v4, 0);
    return 0;
}
