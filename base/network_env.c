#include "base/network_env.h"

#include <string.h>

#include "base/text.h"

/* As in libcurl, HTTP_PROXY does not count. */
const NetworkVariable network_variables[NETWORK_SETTINGS] = {
    [NETWORK_HTTPS_PROXY] = {"https_proxy", "HTTPS_PROXY", true},
    [NETWORK_HTTP_PROXY] = {"http_proxy", NULL, true},
    [NETWORK_NO_PROXY] = {"no_proxy", "NO_PROXY", false},
    [NETWORK_CA_FILE] = {"SSL_CERT_FILE", NULL, false},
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

bool network_no_proxy_matches(const char *list, const char *host, int port)
{
    g_auto(GStrv) entries = g_strsplit_set(list ?: "", ", \t", -1);
    g_autofree char *with_port = g_strdup_printf("%s:%d", host, port);
    for (char **entry = entries; *entry; entry++) {
        const char *domain = *entry + strspn(*entry, "*.");
        if (g_str_equal(*entry, "*") || is_within(host, domain) || is_within(with_port, domain))
            return true;
    }
    return false;
}
