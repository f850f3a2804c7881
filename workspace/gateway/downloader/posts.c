#include "workspace/gateway/downloader/posts.h"

#define ZLIB_CONST
#include <string.h>
#include <zlib.h>

#include "base/json.h"

enum { MAX_TEXT = 256, MAX_DEPTH = 64, GZIP_ONLY = MAX_WBITS + 16, PACKET_PREFIX = 4 };

struct ReadOnlyPost {
    const char *suffix;
    bool (*is_json_question)(json_t *body); /* NULL for git's packet lines */
};

static bool is_short_line(const char *text)
{
    return strlen(text) <= MAX_TEXT && !strpbrk(text, "\r\n");
}

/* Names, versions, links and hashes, where a file would need long texts or several lines. */
static bool has_only_short_lines(json_t *value, int depth)
{
    bool ok = depth <= MAX_DEPTH && (!json_is_string(value) || is_short_line(json_string_value(value)));
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        ok = ok && is_short_line(key) && has_only_short_lines(member, depth + 1);
    for (size_t i = 0; ok && i < json_array_size(value); i++)
        ok = has_only_short_lines(json_array_get(value, i), depth + 1);
    return ok;
}

/* {NAME: [VERSION]} */
static bool is_version_list(json_t *body)
{
    const char *name;
    json_t *versions;
    json_object_foreach (body, name, versions) {
        if (!json_is_array(versions) || strchr(name, ' '))
            return false;
        for (size_t i = 0; i < json_array_size(versions); i++)
            if (strchr(json_string_value(json_array_get(versions, i)) ?: " ", ' '))
                return false;
    }
    return true;
}

static bool is_dependency_tree(json_t *body)
{
    return json_is_object(json_object_get(body, "requires")) || json_is_object(json_object_get(body, "dependencies"));
}

static bool is_lfs_download(json_t *body)
{
    return g_str_equal(json_get_text(body, "operation", ""), "download");
}

static const ReadOnlyPost posts[] = {
    {"/-/npm/v1/security/advisories/bulk", is_version_list},
    {"/-/npm/v1/security/audits/quick", is_dependency_tree},
    {"/-/npm/v1/security/audits", is_dependency_tree},
    {"/info/lfs/objects/batch", is_lfs_download},
    {"/git-upload-pack", NULL},
};

const ReadOnlyPost *read_only_post_find(const char *target)
{
    /* A server may take what follows these as parameters of another path. */
    for (size_t i = 0; !strpbrk(target, "?;") && i < G_N_ELEMENTS(posts); i++)
        if (g_str_has_suffix(target, posts[i].suffix))
            return &posts[i];
    return NULL;
}

static bool is_fetch_line(const char *line, size_t length)
{
    static const char *const starts[] = {
        "want",          "have ",       "done",           "shallow ",       "deepen",    "filter ",
        "command=",      "agent=",      "peel",           "object-format=", "symrefs",   "unborn",
        "ref-prefix ",   "thin-pack",   "no-progress",    "include-tag",    "ofs-delta", "sideband-all",
        "wait-for-done", "session-id=", "packfile-uris ",
    };
    g_autofree char *text = g_strndup(line, length);
    for (size_t i = 0; length <= MAX_TEXT && i < G_N_ELEMENTS(starts); i++)
        if (g_str_has_prefix(text, starts[i]))
            return strcspn(text, "\n") + 1 >= length;
    return false;
}

static bool is_git_fetch(const GString *body)
{
    size_t at = 0;
    while (body->len - at >= PACKET_PREFIX) {
        g_autofree char *digits = g_strndup(body->str + at, PACKET_PREFIX);
        guint64 length = 0;
        if (!g_ascii_string_to_unsigned(digits, 16, 0, body->len - at, &length, NULL) ||
            (length > PACKET_PREFIX && !is_fetch_line(body->str + at + PACKET_PREFIX, length - PACKET_PREFIX)))
            return false;
        at += MAX(length, PACKET_PREFIX);
    }
    return at == body->len;
}

static GString *gunzip(const GString *body)
{
    g_autoptr(GString) plain = g_string_set_size(g_string_new(NULL), READ_ONLY_POST_MAX_BODY);
    z_stream stream = {.next_in = (const Bytef *)body->str,
                       .avail_in = (uInt)body->len,
                       .next_out = (Bytef *)plain->str,
                       .avail_out = (uInt)plain->len};
    if (inflateInit2(&stream, GZIP_ONLY) != Z_OK)
        return NULL;
    bool whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_in == 0;
    inflateEnd(&stream);
    return whole ? g_string_truncate(g_steal_pointer(&plain), stream.total_out) : NULL;
}

bool read_only_post_accepts(const ReadOnlyPost *post, const GString *body, const char *encoding)
{
    g_autoptr(GString) unpacked = g_strcmp0(encoding, "gzip") == 0 ? gunzip(body) : NULL;
    if (encoding && !unpacked)
        return false;
    const GString *plain = unpacked ?: body;
    if (!post->is_json_question)
        return is_git_fetch(plain);
    json_auto_t *json = json_parse(plain->str, plain->len, NULL);
    return json_is_object(json) && has_only_short_lines(json, 0) && post->is_json_question(json);
}
