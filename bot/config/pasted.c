#include "bot/config/pasted.h"

#include <string.h>

#include "base/error.h"
#include "base/regex.h"
#include "git/forge/jwt.h"

#define STRAY "\"'`;,<>"

enum { PEM_LINE = 64 };

Secret *pasted_value(const char *name, const char *text)
{
    const GRegex *pattern = REGEX("(?s)\\A[\\s\\x{FEFF}\\x{200B}]*+(?:(?:export )?([A-Z_]+) *= *)?"
                                  "(?|\"(.*)\"|'(.*)'|`(.*)`|“(.*)”|‘(.*)’|(.*?))[\\s\\x{200B}]*\\z",
                                  0);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(Secret) named = g_regex_match(pattern, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return g_strstrip(named && (!*named || g_str_equal(named, name)) ? g_match_info_fetch(match, 2) : g_strdup(text));
}

bool pasted_check_ends(const char *name, const char *value, GError **error)
{
    const char *stray = strchr(STRAY, value[0]) ?: strchr(STRAY, value[strlen(value) - 1]);
    return !stray || fail(error, ERROR_INVALID, "%s %s with %c" NEXT_STEP "Give the value alone, without that mark.",
                          name, *stray == value[0] ? "begins" : "ends", *stray);
}

Secret *pasted_key(const char *text)
{
    const GRegex *pattern =
        REGEX("(-----BEGIN [A-Z ]*PRIVATE KEY-----)((?:[A-Za-z0-9+/=\\s]|\\\\[nr])*+)(-----END [A-Z ]+-----)", 0);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, text, 0, &match))
        return g_strstrip(g_strdup(text));
    g_autofree char *begin = g_match_info_fetch(match, 1);
    g_autoptr(Secret) body = g_match_info_fetch(match, 2);
    g_autofree char *end = g_match_info_fetch(match, 3);
    g_autoptr(Secret) digits = g_regex_replace_literal(REGEX("\\s|\\\\[nr]", 0), body, -1, 0, "", 0, NULL);
    /* Large enough never to move, which would leave a copy that is not wiped. */
    GString *pem = g_string_append(g_string_sized_new(2 * strlen(text)), begin);
    for (size_t at = 0, length = strlen(digits); at < length; at += PEM_LINE)
        g_string_append_len(g_string_append_c(pem, '\n'), digits + at, (gssize)MIN(PEM_LINE, length - at));
    return g_string_free(g_string_append(g_string_append_c(pem, '\n'), end), FALSE);
}

static const char *fault_of(const char *pem)
{
    if (strstr(pem, "ENCRYPTED"))
        return "is encrypted with a passphrase";
    if (strstr(pem, "OPENSSH"))
        return "is an SSH key";
    if (!strstr(pem, "PRIVATE KEY-----"))
        return strstr(pem, "-----BEGIN") ? "is a public key or a certificate"
                                         : "has no line that says BEGIN RSA PRIVATE KEY";
    return strstr(pem, "-----END") ? "is damaged, or is no RSA key" : "is cut short";
}

bool pasted_check_key(const char *pem, GError **error)
{
    g_autoptr(GError) cause = NULL;
    EVP_PKEY_free(jwt_read_key(pem, &cause));
    return !cause ||
           fail(error, ERROR_INVALID, "the App's private key %s" NEXT_STEP "%s", fault_of(pem), error_next_step(cause));
}
