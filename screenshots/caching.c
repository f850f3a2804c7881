#include "screenshots/caching.h"

#include "base/json.h"
#include "base/regex.h"
#include "screenshots/address.h"

#define HAS(text, pattern) g_regex_match(REGEX(pattern, G_REGEX_CASELESS), text, 0, NULL)

static const char *header(const json_t *response, const char *wanted)
{
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(response, "headers"), name, value)
        if (g_ascii_strcasecmp(name, wanted) == 0)
            return json_string_value(value);
    return NULL;
}

bool response_is_dependency(const json_t *response)
{
    const char *url = json_get_text(response, "url", "");
    return address_local_port(url) && HAS(url, "/node_modules/[^?]*\\?v=[0-9a-f]{8}(&|$)");
}

bool response_is_stamped(const json_t *response)
{
    return HAS(header(response, "etag") ?: "", "^W/\"\\d+-\\d{13}\"$");
}

/* A length and a SHA-1, as Vite gives for what it has compiled. File servers make theirs of the size and the time,
 * which two files can share. */
static bool is_hash_of_content(const char *etag)
{
    return HAS(etag, "^(W/)?\"[0-9a-f]+-[a-z0-9+/]{27}\"$");
}

bool response_may_go_stale(const json_t *response)
{
    const char *url = json_get_text(response, "url", ""), *control = header(response, "cache-control") ?: "";
    const char *etag = header(response, "etag");
    int64_t status = json_get_int(response, "status", 0);
    if (!g_str_has_prefix(url, "http") || HAS(control, "\\bno-store\\b"))
        return false;
    if (HAS(control, "\\bimmutable\\b"))
        return !response_is_dependency(response);
    bool asks = HAS(control, "\\b(no-cache(?!=)|max-age=0\\b)") && !HAS(control, "stale-");
    /* A date counts in seconds, so it misses a second edit. Even with no word on caching, it lets a file be kept. */
    if (asks)
        return etag ? !is_hash_of_content(etag) && !response_is_stamped(response)
                    : header(response, "last-modified") != NULL;
    return *control || (etag && !is_hash_of_content(etag)) || header(response, "expires") ||
           header(response, "last-modified") || status == 300 || status == 301 || status == 308 || status == 410;
}
