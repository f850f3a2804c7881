#include "cli/proxy.h"

#include <string.h>

#include "base/json.h"
#include "base/network_env.h"
#include "base/secret.h"
#include "base/text.h"

static bool is_set(const char *name)
{
    return name && !text_is_empty(g_getenv(name));
}

static void take(const json_t *file, const char *name)
{
    const char *value = name ? json_get_text(file, name, "") : "";
    if (*value)
        g_setenv(name, value, TRUE);
}

static void settle_address(const char *name)
{
    if (!is_set(name))
        return;
    /* libcurl assumes this scheme, and not every other client does. */
    g_autoptr(Secret) address = g_strconcat(strstr(g_getenv(name), "://") ? "" : "http://", g_getenv(name), NULL);
    g_setenv(name, address, TRUE);
    const char *colon = strchr(strstr(address, "://") + strlen("://"), ':'), *at = strrchr(address, '@');
    if (!colon || !at || at < colon)
        return;
    g_autoptr(Secret) typed = g_strndup(colon + 1, (size_t)(at - colon - 1));
    g_autoptr(Secret) password = g_uri_unescape_string(typed, NULL);
    secret_register(typed);
    secret_register(password);
}

void proxy_adopt_variables(const json_t *file)
{
    for (size_t i = 0; i < NETWORK_SETTINGS; i++) {
        const char *name = network_variables[i].name, *other = network_variables[i].other_spelling;
        if (!network_env_get((NetworkSetting)i)) {
            take(file, name);
            take(file, other);
        }
        if (network_variables[i].is_address) {
            settle_address(name);
            settle_address(other);
        }
    }
}
