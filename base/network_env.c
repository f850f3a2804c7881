#include "base/network_env.h"

#include <arpa/inet.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"

/* As in libcurl, HTTP_PROXY does not count. */
const NetworkVariable network_variables[NETWORK_SETTINGS] = {
    [NETWORK_HTTPS_PROXY] = {"https_proxy", "HTTPS_PROXY", true,
                             "A company's proxy, as `http://[USER:PASSWORD@]HOST:PORT`"},
    [NETWORK_HTTP_PROXY] = {"http_proxy", NULL, true,
                            "The proxy for plain HTTP, and for workspaces if `https_proxy` is not set"},
    [NETWORK_NO_PROXY] = {"no_proxy", "NO_PROXY", false,
                          "The names, addresses and ranges that are reached without the proxy"},
    [NETWORK_CA_FILE] = {"SSL_CERT_FILE", NULL, false,
                         "The certificate authorities to trust, in place of the system's bundle"},
};

const char *network_env_get(NetworkSetting setting)
{
    const NetworkVariable *variable = &network_variables[setting];
    const char *value = g_getenv(variable->name);
    if (text_is_empty(value) && variable->other_spelling)
        value = g_getenv(variable->other_spelling);
    return text_is_empty(value) ? NULL : value;
}

static bool is_within(const char *host, const char *domain)
{
    size_t length = strlen(host), suffix = strlen(domain);
    return suffix > 0 && suffix <= length && g_ascii_strcasecmp(host + length - suffix, domain) == 0 &&
           (suffix == length || host[length - suffix - 1] == '.');
}

typedef struct {
    uint8_t bytes[16];
    unsigned bits; /* 0 if the text is no IP address */
} Address;

static Address parse_address(const char *text)
{
    Address address = {0};
    if (inet_pton(AF_INET, text, address.bytes) == 1)
        address.bits = 32;
    else if (inet_pton(AF_INET6, text, address.bytes) == 1)
        address.bits = 128;
    return address;
}

/* `range` is ADDRESS or ADDRESS/BITS. */
static bool is_in_range(const Address *address, const char *range)
{
    g_auto(GStrv) parts = g_strsplit(range, "/", 2);
    Address start = parse_address(parts[0] ? g_strstrip(g_strdelimit(parts[0], "[]", ' ')) : "");
    guint64 bits = start.bits;
    if (start.bits != address->bits ||
        (parts[0] && parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, start.bits, &bits, NULL)))
        return false;
    for (unsigned i = 0; i < bits; i++)
        if ((address->bytes[i / 8] ^ start.bytes[i / 8]) & (0x80 >> i % 8))
            return false;
    return true;
}

bool network_no_proxy_matches(const char *list, const char *host, int port)
{
    g_auto(GStrv) entries = g_strsplit_set(list ?: "", ", \t", -1);
    Address address = parse_address(host);
    g_autofree char *name = g_strndup(host, strlen(host) - g_str_has_suffix(host, "."));
    g_autofree char *with_port = g_strdup_printf(strchr(name, ':') ? "[%s]:%d" : "%s:%d", name, port);
    for (char **entry = entries; *entry; entry++) {
        if (g_str_has_suffix(*entry, "."))
            (*entry)[strlen(*entry) - 1] = '\0';
        const char *domain = *entry + strspn(*entry, "*.");
        if (g_str_equal(*entry, "*") || (address.bits ? is_in_range(&address, *entry) || g_str_equal(*entry, with_port)
                                                      : is_within(name, domain) || is_within(with_port, domain)))
            return true;
    }
    return false;
}
