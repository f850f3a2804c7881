#include "bot/config/google_key.h"

#include <string.h>

#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"

#define WHERE "In Google Cloud's console, add a JSON key to a service account, and use that file."

GoogleKey *google_key_parse(const char *text, GError **error)
{
    /* The parser's own error would quote the key. */
    json_auto_t *file = json_parse(text, strlen(text), NULL);
    const char *email = json_get_text(file, "client_email", NULL);
    const char *private_key = json_get_text(file, "private_key", NULL);
    if (!email || !private_key)
        return or_null(fail(error, ERROR_INVALID, "it is not a service account's key: %s" NEXT_STEP WHERE,
                            file ? "it lacks client_email or private_key" : "it is not JSON"));
    const char *token_url = json_get_text(file, "token_uri", "https://oauth2.googleapis.com/token");
    g_autoptr(Url) url = url_parse_safe(token_url, error);
    if (!url)
        return or_null(fail_prefix(error, "token_uri"));
    GoogleKey *key = g_new(GoogleKey, 1);
    *key = (GoogleKey){g_strdup(email), g_strdup(token_url), g_strdup(private_key)};
    return key;
}

void google_key_free(GoogleKey *key)
{
    if (!key)
        return;
    g_free(key->email);
    g_free(key->token_url);
    secret_free(key->private_key);
    g_free(key);
}
