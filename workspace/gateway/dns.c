#include "workspace/gateway/dns.h"

#include <glib.h>
#include <string.h>

#include "workspace/gateway/reader.h"

enum {
    HEADER_SIZE = 12,
    MAX_LABEL = 63,
    FLAGS_RESPONSE_AND_OPCODE = 0xf800,
    CLASS_INTERNET = 1,
    TYPE_SVCB = 64,
    TYPE_HTTPS = 65,
    NO_SUCH_NAME = 3,
    TTL_SECONDS = 10,
};

static bool read_name(Reader *reader, Hostname *name)
{
    char dotted[HOSTNAME_MAX + 1];
    size_t length = 0;
    bool has_dot = false;
    /* A length over 63 is a pointer to an earlier name, which a first question cannot have. */
    for (Reader label; (label = reader_vector(reader, 1)).left > 0;) {
        if (label.left > MAX_LABEL || length + label.left + 1 > sizeof dotted)
            return false;
        has_dot |= memchr(label.data, '.', label.left) != NULL;
        memcpy(dotted + length, label.data, label.left);
        length += label.left;
        dotted[length++] = '.';
    }
    if (has_dot || length == 0 || !hostname_parse(dotted, length, name))
        name->text[0] = '\0';
    return true;
}

bool dns_parse_query(const uint8_t *packet, size_t size, DnsQuestion *question)
{
    Reader reader = {packet, size, false};
    Reader header = reader_take(&reader, HEADER_SIZE);
    reader_take(&header, 2); /* id */
    size_t flags = reader_number(&header, 2);
    if ((flags & FLAGS_RESPONSE_AND_OPCODE) || reader_number(&header, 2) != 1 || !read_name(&reader, &question->name))
        return false;
    question->type = (uint16_t)reader_number(&reader, 2);
    size_t class = reader_number(&reader, 2);
    question->end = size - reader.left;
    return class == CLASS_INTERNET;
}

char *dns_record_name(uint16_t type)
{
    static const char *const names[] = {
        [2] = "NS", [5] = "CNAME", [6] = "SOA", [12] = "PTR", [15] = "MX", [16] = "TXT", [33] = "SRV", [257] = "CAA"};
    return type < G_N_ELEMENTS(names) && names[type] ? g_strdup(names[type]) : g_strdup_printf("TYPE%u", type);
}

bool dns_is_incidental(const DnsQuestion *question)
{
    const char *name = question->name.text;
    return question->type == TYPE_SVCB || question->type == TYPE_HTTPS ||
           hostname_is_within(name, "127.in-addr.arpa") || hostname_is_within(name, "0.in-addr.arpa") ||
           hostname_is_within(name, "0.0.0.0.ip6.arpa");
}

size_t dns_write_reply(uint8_t packet[static DNS_MAX_PACKET], const DnsQuestion *question, bool known,
                       const Address *address)
{
    /* An authoritative response, recursion available. Clients read REFUSED as "try again", hence NXDOMAIN. */
    packet[2] = 0x84 | (packet[2] & 0x01);
    packet[3] = 0x80 | (known ? 0 : NO_SUCH_NAME);
    memset(packet + 6, 0, 6); /* the counts of answers, authorities and additions */
    if (!known || !address)
        return question->end;

    bool v4 = address->any.sa_family == AF_INET;
    uint8_t size = v4 ? sizeof address->v4.sin_addr : sizeof address->v6.sin6_addr;
    /* Its name is a pointer to the question's. */
    const uint8_t record[] = {
        0xc0, HEADER_SIZE, 0, v4 ? DNS_TYPE_A : DNS_TYPE_AAAA, 0, CLASS_INTERNET, 0, 0, 0, TTL_SECONDS, 0, size,
    };
    uint8_t *end = mempcpy(packet + question->end, record, sizeof record);
    end = mempcpy(end, v4 ? (const void *)&address->v4.sin_addr : &address->v6.sin6_addr, size);
    packet[7] = 1;
    return (size_t)(end - packet);
}
