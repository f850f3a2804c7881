#include "workspace/gateway/downloader/scrubber.h"

#include <string.h>

#include "base/text.h"

/* A shorter secret could be an ordinary word, and starring that would damage packages. */
enum { MIN_TOKEN = 8, MIN_PASSWORD = 14 };

typedef struct {
    char *secret, *replacement;
    GString *held;
} Replacement;

struct Scrubber {
    GPtrArray *replacements; /* applied one after the other */
};

static void replacement_free(void *data)
{
    Replacement *replacement = data;
    g_free(replacement->secret);
    g_free(replacement->replacement);
    g_string_free(replacement->held, TRUE);
    g_free(replacement);
}

static void add(Scrubber *scrubber, const char *secret, const char *replacement)
{
    Replacement added = {g_strdup(secret), g_strdup(replacement), g_string_new(NULL)};
    g_ptr_array_add(scrubber->replacements, g_memdup2(&added, sizeof added));
}

/* JSON may escape each slash. */
static void add_in_both_spellings(Scrubber *scrubber, const char *secret, const char *replacement)
{
    add(scrubber, secret, replacement);
    g_autoptr(GString) escaped = g_string_new(secret);
    g_autoptr(GString) escaped_replacement = g_string_new(replacement);
    text_replace(escaped, "/", "\\/");
    text_replace(escaped_replacement, "/", "\\/");
    if (strchr(secret, '/'))
        add(scrubber, escaped->str, escaped_replacement->str);
}

static void add_token(Scrubber *scrubber, const char *token, size_t min_length)
{
    if (strlen(token) < min_length)
        return;
    g_autofree char *stars = g_strnfill(strlen(token), '*');
    g_autofree char *in_url = g_uri_escape_string(token, NULL, FALSE);
    add_in_both_spellings(scrubber, token, stars);
    if (!g_str_equal(in_url, token))
        add(scrubber, in_url, stars);
}

static void add_authorization(Scrubber *scrubber, const char *value)
{
    const char *space = strrchr(value, ' ');
    add_token(scrubber, space ? space + 1 : value, MIN_TOKEN);
    if (!space || g_ascii_strncasecmp(value, "Basic ", strlen("Basic ")) != 0)
        return;
    size_t size = 0;
    g_autofree char *decoded = (char *)g_base64_decode(space + 1, &size);
    g_autofree char *pair = g_strndup(decoded, size);
    const char *colon = pair ? strchr(pair, ':') : NULL;
    if (!colon)
        return;
    /* Some registries take a token as the user's name, with no password. */
    g_autofree char *password = colon[1] ? g_strdup(colon + 1) : g_strndup(pair, (size_t)(colon - pair));
    add_token(scrubber, pair, MIN_PASSWORD);
    add_token(scrubber, password, MIN_PASSWORD);
}

/* The token is the longest part that the workspace does not know. */
static void add_path_token(Scrubber *scrubber, const OriginCredential *credential)
{
    g_auto(GStrv) segments = g_strsplit(credential->secret_path, "/", -1);
    const char *token = "";
    for (char **each = segments; *each; each++)
        if (strlen(*each) > strlen(token) && !strstr(credential->path, *each))
            token = *each;
    add_token(scrubber, token, MIN_TOKEN);
}

Scrubber *scrubber_new(const AllowedHost *allowed)
{
    Scrubber *scrubber = g_new(Scrubber, 1);
    scrubber->replacements = g_ptr_array_new_with_free_func(replacement_free);
    const OriginCredential *credentials = allowed->credentials;
    for (size_t i = 0; i < allowed->credential_count; i++)
        if (credentials[i].secret_path)
            add_in_both_spellings(scrubber, credentials[i].secret_path, credentials[i].path);
    /* These come last, so that no other replacement can join two halves of a token. */
    for (size_t i = 0; i < allowed->credential_count; i++) {
        if (credentials[i].secret_path)
            add_path_token(scrubber, &credentials[i]);
        if (credentials[i].authorization)
            add_authorization(scrubber, credentials[i].authorization);
    }
    return scrubber;
}

void scrubber_free(Scrubber *scrubber)
{
    if (!scrubber)
        return;
    g_ptr_array_unref(scrubber->replacements);
    g_free(scrubber);
}

static void replace(Replacement *replacement, GString *piece, bool last)
{
    GString *held = g_string_append_len(replacement->held, piece->str, (gssize)piece->len);
    g_string_truncate(piece, 0);
    size_t length = strlen(replacement->secret);
    const char *at = held->str, *end = held->str + held->len;
    for (const char *found; (found = memmem(at, (size_t)(end - at), replacement->secret, length)); at = found + length)
        g_string_append(g_string_append_len(piece, at, found - at), replacement->replacement);
    size_t kept = last ? 0 : MIN((size_t)(end - at), length - 1);
    g_string_append_len(piece, at, end - at - (gssize)kept);
    g_string_erase(held, 0, (gssize)(held->len - kept));
}

void scrubber_apply(Scrubber *scrubber, GString *piece, bool last)
{
    for (unsigned i = 0; i < scrubber->replacements->len; i++)
        replace(scrubber->replacements->pdata[i], piece, last);
}
