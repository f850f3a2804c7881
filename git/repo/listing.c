#include "git/repo/listing.h"

#include <string.h>

#include "base/http/http.h"
#include "base/json.h"
#include "base/secret.h"
#include "git/repo/repo.h"

enum { LENGTH_DIGITS = 4, MAX_LISTING_BYTES = 4 << 20 };

/* Each packet starts with its length. 0001 comes before the arguments, and 0000 is the end. */
static const char LS_REFS[] = "0014command=ls-refs\n"
                              "0001"
                              "0009peel\n"
                              "000csymrefs\n"
                              "0014ref-prefix HEAD\n"
                              "001bref-prefix refs/heads/\n"
                              "001aref-prefix refs/tags/\n"
                              "0000";

static const char *find_attribute(char **attributes, const char *prefix)
{
    for (; *attributes; attributes++)
        if (g_str_has_prefix(*attributes, prefix))
            return *attributes + strlen(prefix);
    return NULL;
}

/* "ID NAME [symref-target:NAME] [peeled:ID]" */
static bool add_line(json_t *listing, const char *line)
{
    g_auto(GStrv) words = g_strsplit(line, " ", 5);
    if (!repo_is_object_id(words[0]) || !words[1])
        return false;
    const char *name = words[1];
    const char *target = find_attribute(words + 2, "symref-target:");
    const char *peeled = find_attribute(words + 2, "peeled:");
    if (g_str_equal(name, "HEAD") && target)
        json_object_set_new(listing, "head", json_text(target));
    /* A server may send more than it was asked for. */
    if ((!g_str_has_prefix(name, "refs/heads/") && !g_str_has_prefix(name, "refs/tags/")) || !repo_is_ref_name(name))
        return true;
    json_t *refs = json_object_get(listing, "refs");
    json_object_set_new(refs, name, json_string(words[0]));
    g_autofree char *peeled_name = g_strconcat(name, "^{}", NULL);
    if (repo_is_object_id(peeled))
        json_object_set_new(refs, peeled_name, json_string(peeled));
    return true;
}

static int packet_length(const char *digits)
{
    int length = 0;
    for (int i = 0; i < LENGTH_DIGITS; i++) {
        if (!g_ascii_isxdigit(digits[i]))
            return -1;
        length = length * 16 + g_ascii_xdigit_value(digits[i]);
    }
    return length;
}

json_t *repo_listing_parse(const char *body, size_t size)
{
    json_auto_t *listing = json_pack("{s:n, s:{}}", "head", "refs");
    while (size >= LENGTH_DIGITS) {
        int length = packet_length(body);
        if (length == 0)
            return json_steal(&listing);
        if (length <= LENGTH_DIGITS || (size_t)length > size)
            return NULL;
        g_autofree char *line = g_strndup(body + LENGTH_DIGITS, (size_t)length - LENGTH_DIGITS);
        if (!add_line(listing, g_strchomp(line)))
            return NULL;
        body += length;
        size -= (size_t)length;
    }
    return NULL;
}

GBytes *repo_listing_get(const char *url, const char *token, Wait wait)
{
    g_autofree char *address = g_build_path("/", url, "git-upload-pack", NULL);
    g_autoptr(Secret) login = token ? repo_authorization(token) : NULL;
    const char *headers[] = {"Git-Protocol: version=2", "Content-Type: application/x-git-upload-pack-request",
                             "Accept: application/x-git-upload-pack-result", login, NULL};
    HttpRequest request = {.url = address,
                           .headers = headers,
                           .body = LS_REFS,
                           .body_size = strlen(LS_REFS),
                           .max_bytes = MAX_LISTING_BYTES};
    g_autoptr(HttpResponse) response = http_send(&request, wait, NULL);
    return response && response->status == 200 ? g_bytes_new(response->body->str, response->body->len) : NULL;
}
