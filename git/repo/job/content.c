#include "git/repo/job/content.h"

#include <glib.h>
#include <string.h>

#include "base/token.h"
#include "git/repo/repo.h"

enum { MAX_LFS_POINTER = 1024, BINARY_SAMPLE = 8000 };

static const char *find(Content content, const char *from, const char *text, size_t length)
{
    return content.size ? memmem(from, content.size - (size_t)(from - content.data), text, length) : NULL;
}

/* Looks on from the last one found, so that a file of many keeps to one pass while their order stays. */
static bool was_there(Content before, const char **last, const char *text, size_t length)
{
    const char *found = find(before, *last, text, length) ?: find(before, before.data, text, length);
    *last = found ?: *last;
    return found != NULL;
}

static size_t line_of(Content content, const char *at)
{
    size_t line = 1;
    for (const char *c = content.data; c < at; c++)
        line += *c == '\n';
    return line;
}

const char *content_find_secret(Content now, Content before, const json_t *literals, size_t *line)
{
    TokenScan scan = {.data = now.data, .size = now.size};
    const char *last = before.data;
    for (Token token; token_next(&scan, &token);) {
        if (!was_there(before, &last, now.data + token.start, token.end - token.start)) {
            *line = line_of(now, now.data + token.announced_at);
            return token.kind;
        }
    }
    for (size_t i = 0; i < json_array_size(literals); i++) {
        const char *value = json_string_value(json_array_get(literals, i));
        const char *at = value ? find(now, now.data, value, strlen(value)) : NULL;
        if (at && !find(before, before.data, value, strlen(value))) {
            *line = line_of(now, at);
            return "the value of one of the repository's variables";
        }
    }
    return NULL;
}

bool content_may_have_markers(Content content)
{
    return content.size > 0 && !memchr(content.data, 0, MIN(content.size, BINARY_SAMPLE)) &&
           (find(content, content.data, "<<<<<<< ", 8) || find(content, content.data, ">>>>>>> ", 8));
}

static bool is_marker(const char *line, size_t length, size_t width)
{
    size_t run = 0;
    while (run < length && line[run] == line[0])
        run++;
    return run == width && run < length && line[run] == ' ' && (line[0] == '<' || line[0] == '>');
}

size_t content_count_markers(Content content, size_t width, size_t *first_line)
{
    size_t count = 0;
    for (size_t at = 0, number = 1; at < content.size; number++) {
        const char *line = content.data + at, *end = memchr(line, '\n', content.size - at);
        size_t length = end ? (size_t)(end - line) : content.size - at;
        if (is_marker(line, length, width) && count++ == 0 && first_line)
            *first_line = number;
        at += length + 1;
    }
    return count;
}

bool content_is_unsafe_path(const char *path)
{
    static const char *const names[] = {"", ".", "..", ".git", "git~1"};
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    for (char **part = parts; *part; part++)
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
            if (g_ascii_strcasecmp(*part, names[i]) == 0)
                return true;
    return false;
}

bool content_parse_lfs_pointer(Content content, LfsPointer *pointer)
{
    if (content.size == 0 || content.size > MAX_LFS_POINTER)
        return false;
    g_autofree char *text = g_strndup(content.data, content.size);
    const char *oid = strstr(text, "\noid sha256:");
    const char *size = strstr(text, "\nsize ");
    if (!g_str_has_prefix(text, "version https://git-lfs.github.com/spec/v1") || !oid || !size)
        return false;
    g_strlcpy(pointer->oid, oid + strlen("\noid sha256:"), sizeof pointer->oid);
    pointer->size = g_ascii_strtoll(size + strlen("\nsize "), NULL, 10);
    return repo_is_lfs_id(pointer->oid) && pointer->size >= 0;
}
