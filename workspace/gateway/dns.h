/* Just enough DNS to answer one question. Pure. */
#pragma once
#include "workspace/gateway/address.h"
#include "workspace/gateway/hostname.h"

enum { DNS_PORT = 53, DNS_TYPE_A = 1, DNS_TYPE_AAAA = 28, DNS_MAX_PACKET = 512 };

typedef struct {
    Hostname name; /* empty if it is no host name */
    uint16_t type;
    size_t end; /* of the question, in the packet */
} DnsQuestion;

/* Fails on anything but a well-formed query with one question. */
bool dns_parse_query(const uint8_t *packet, size_t size, DnsQuestion *question);

/* "MX", or "TYPE99" for one that is not common. */
char *dns_record_name(uint16_t type);

/* Whether clients ask this by themselves and do without an answer: a hint for a connection, or a local address's name.
 */
bool dns_is_incidental(const DnsQuestion *question);

/* Turns the query into its reply, in place, and returns the size. An unknown name gets NXDOMAIN; a known one gets
 * `address`, or an empty answer if that is NULL. */
size_t dns_write_reply(uint8_t packet[static DNS_MAX_PACKET], const DnsQuestion *question, bool known,
                       const Address *address);
