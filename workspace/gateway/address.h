/* IP addresses, and the rule that says which of them a workspace may reach. Pure. */
#pragma once
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} Address;

bool address_parse(const char *text, Address *address);
void address_set_port(Address *address, uint16_t port);
socklen_t address_size(const Address *address);

/* NULL if a host may have this address; else what it is, such as "a loopback address". */
const char *address_objection(const Address *address, bool internal);
