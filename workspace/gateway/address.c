#include "workspace/gateway/address.h"

#include <arpa/inet.h>
#include <glib.h>
#include <string.h>

typedef enum { ANY_HOST, INTERNAL_HOSTS, NO_HOST } OpenTo;

typedef struct {
    uint8_t prefix[16];
    unsigned bits;
    OpenTo open_to;
    const char *what;
} Range;

#define PRIVATE "a private address"
#define RESERVED "a reserved address"

/* In both tables the first match wins. */
static const Range v4_ranges[] = {
    {{0}, 8, NO_HOST, "an unspecified address"},
    {{10}, 8, INTERNAL_HOSTS, PRIVATE},
    {{100, 64}, 10, INTERNAL_HOSTS, PRIVATE},
    {{127}, 8, INTERNAL_HOSTS, "a loopback address"},
    {{168, 63, 129, 16}, 32, INTERNAL_HOSTS, PRIVATE}, /* Azure's host agent, in public space */
    {{169, 254}, 16, INTERNAL_HOSTS, "a link-local address"},
    {{172, 16}, 12, INTERNAL_HOSTS, PRIVATE},
    {{192, 0, 0}, 24, INTERNAL_HOSTS, RESERVED},
    {{192, 0, 2}, 24, INTERNAL_HOSTS, RESERVED},
    {{192, 168}, 16, INTERNAL_HOSTS, PRIVATE},
    {{198, 18}, 15, INTERNAL_HOSTS, RESERVED},
    {{198, 51, 100}, 24, INTERNAL_HOSTS, RESERVED},
    {{203, 0, 113}, 24, INTERNAL_HOSTS, RESERVED},
    {{224}, 4, NO_HOST, "a multicast address"},
    {{240}, 4, INTERNAL_HOSTS, RESERVED},
    {{0}, 0, ANY_HOST, "a public address"},
};

static const Range v6_ranges[] = {
    {{0}, 128, NO_HOST, "an unspecified address"},
    {{[15] = 1}, 128, INTERNAL_HOSTS, "a loopback address"},
    {{0xfc}, 7, INTERNAL_HOSTS, PRIVATE},
    {{0xfe, 0x80}, 10, INTERNAL_HOSTS, "a link-local address"},
    {{0xff}, 8, NO_HOST, "a multicast address"},
    {{0x20, 0x01}, 23, INTERNAL_HOSTS, RESERVED}, /* Teredo among them */
    {{0x20, 0x01, 0x0d, 0xb8}, 32, INTERNAL_HOSTS, RESERVED},
    {{0x20}, 3, ANY_HOST, "a public address"},
    {{0}, 0, INTERNAL_HOSTS, RESERVED},
};

/* IPv6 addresses that lead to the IPv4 address inside them: mapped, NAT64 and 6to4. */
static const struct {
    uint8_t prefix[16];
    unsigned bits;
} v4_wrappers[] = {{{[10] = 0xff, 0xff}, 96}, {{0, 0x64, 0xff, 0x9b}, 96}, {{0x20, 0x02}, 16}};

bool address_parse(const char *text, Address *address)
{
    memset(address, 0, sizeof *address);
    if (inet_pton(AF_INET, text, &address->v4.sin_addr) == 1)
        address->any.sa_family = AF_INET;
    else if (inet_pton(AF_INET6, text, &address->v6.sin6_addr) == 1)
        address->any.sa_family = AF_INET6;
    return address->any.sa_family != AF_UNSPEC;
}

void address_set_port(Address *address, uint16_t port)
{
    *(address->any.sa_family == AF_INET ? &address->v4.sin_port : &address->v6.sin6_port) = htons(port);
}

socklen_t address_size(const Address *address)
{
    return address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
}

static bool has_prefix(const uint8_t *bytes, const uint8_t *prefix, unsigned bits)
{
    unsigned whole = bits / 8;
    unsigned rest = bits % 8;
    return memcmp(bytes, prefix, whole) == 0 && (rest == 0 || (bytes[whole] ^ prefix[whole]) >> (8 - rest) == 0);
}

static const Range *first_match(const Range *range, const uint8_t *bytes)
{
    while (!has_prefix(bytes, range->prefix, range->bits))
        range++;
    return range;
}

static const Range *range_of(const Address *address)
{
    if (address->any.sa_family == AF_INET)
        return first_match(v4_ranges, (const uint8_t *)&address->v4.sin_addr);
    const uint8_t *bytes = address->v6.sin6_addr.s6_addr;
    for (size_t i = 0; i < G_N_ELEMENTS(v4_wrappers); i++)
        if (has_prefix(bytes, v4_wrappers[i].prefix, v4_wrappers[i].bits))
            return first_match(v4_ranges, bytes + v4_wrappers[i].bits / 8);
    return first_match(v6_ranges, bytes);
}

const char *address_objection(const Address *address, bool internal)
{
    const Range *range = range_of(address);
    return range->open_to == ANY_HOST || (internal && range->open_to == INTERNAL_HOSTS) ? NULL : range->what;
}
