#include "git/repo/job/content.h"

#include <glib.h>
#include <string.h>

#include "git/repo/repo.h"

#define UPPER_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define ALPHANUMERIC UPPER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz"
#define BASE64_URL ALPHANUMERIC "-_"
/* A key may be wrapped, indented, or inside a JSON string. */
#define PEM_BODY ALPHANUMERIC "+/=\r\n\t \\"

enum { MIN_DISTINCT_CHARACTERS = 8, MAX_LFS_POINTER = 1024 };

typedef struct {
    const char *kind, *prefix, *alphabet;
    size_t least; /* characters after the prefix */
} SecretShape;

/* Only shapes that their issuers made recognisable: a guess from entropy would refuse every lock file. */
static const SecretShape shapes[] = {
    {"a GitHub token", "ghp_", ALPHANUMERIC, 36},
    {"a GitHub token", "gho_", ALPHANUMERIC, 36},
    {"a GitHub token", "ghu_", ALPHANUMERIC, 36},
    {"a GitHub token", "ghr_", ALPHANUMERIC, 36},
    {"a GitHub token", "ghs_", BASE64_URL ".", 36},
    {"a GitHub token", "github_pat_", ALPHANUMERIC "_", 60},
    {"a GitLab token", "glpat-", BASE64_URL, 20},
    {"a Slack token", "xoxb-", ALPHANUMERIC "-", 30},
    {"a Slack token", "xoxp-", ALPHANUMERIC "-", 30},
    {"a Slack token", "xapp-", ALPHANUMERIC "-", 30},
    {"a Slack webhook", "hooks.slack.com/services/", ALPHANUMERIC "/", 40},
    {"an Anthropic key", "sk-ant-", BASE64_URL, 40},
    {"an OpenAI key", "sk-proj-", BASE64_URL, 40},
    {"an OpenAI key", "sk-svcacct-", BASE64_URL, 40},
    {"an AWS access key", "AKIA", UPPER_AND_DIGITS, 16},
    {"a Stripe key", "sk_live_", ALPHANUMERIC, 24},
    {"a Stripe key", "rk_live_", ALPHANUMERIC, 24},
    {"an npm token", "npm_", ALPHANUMERIC, 36},
    {"a PyPI token", "pypi-AgE", BASE64_URL, 50},
    {"a private key", "PRIVATE KEY-----", PEM_BODY, 60},
};

static const char *find(Content content, const char *from, const char *text, size_t length)
{
    return content.size ? memmem(from, content.size - (size_t)(from - content.data), text, length) : NULL;
}

static size_t span(const char *from, const char *end, const char *alphabet)
{
    const char *c = from;
    while (c < end && *c && strchr(alphabet, *c))
        c++;
    return (size_t)(c - from);
}

/* Documentation is full of "ghp_xxxxxxxx" and AWS's own "...EXAMPLE". */
static bool is_placeholder(const char *value, size_t length)
{
    bool seen[256] = {0};
    size_t distinct = 0;
    for (size_t i = 0; i < length; i++) {
        distinct += !seen[(unsigned char)value[i]];
        seen[(unsigned char)value[i]] = true;
    }
    return distinct < MIN_DISTINCT_CHARACTERS || memmem(value, length, "EXAMPLE", strlen("EXAMPLE"));
}

/* Within a longer word, such as base64 data, a prefix is chance. A written "\n" still ends a word. */
static bool begins_word(Content content, const char *at)
{
    size_t offset = (size_t)(at - content.data);
    return offset == 0 || !(g_ascii_isalnum(at[-1]) || at[-1] == '+') || (offset > 1 && at[-2] == '\\');
}

/* Prose that follows a key's last line has spaces; the key's own first line is one long run. */
static bool starts_with_base64_line(const char *value, size_t length)
{
    const char *end = value + length;
    const char *line = value + span(value, end, "\r\n\t \\nr");
    return span(line, end, ALPHANUMERIC "+/") >= 40;
}

/* Looks on from the last one found, so that a file of many keeps to one pass while their order stays. */
static bool was_there(Content before, const char **last, const char *text, size_t length)
{
    const char *found = find(before, *last, text, length) ?: find(before, before.data, text, length);
    *last = found ?: *last;
    return found != NULL;
}

static const char *find_shape(const SecretShape *shape, Content now, Content before)
{
    size_t prefix = strlen(shape->prefix);
    const char *last = before.data;
    bool is_pem = g_str_has_suffix(shape->prefix, "-----");
    for (const char *at = now.data; (at = find(now, at, shape->prefix, prefix));) {
        const char *value = at + prefix;
        size_t length = begins_word(now, at) ? span(value, now.data + now.size, shape->alphabet) : 0;
        if (length >= shape->least && !is_placeholder(value, length) &&
            (!is_pem || starts_with_base64_line(value, length)) && !was_there(before, &last, at, prefix + length))
            return at;
        at = value + (length >= shape->least ? length : 0);
    }
    return NULL;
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
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        const char *at = find_shape(&shapes[i], now, before);
        if (at) {
            *line = line_of(now, at);
            return shapes[i].kind;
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

bool content_is_workflow_path(const char *path)
{
    static const char *const places[] = {".github/workflows/", ".gitea/workflows/", ".forgejo/workflows/",
                                         ".gitlab-ci.yml/"};
    g_autofree char *lower = g_ascii_strdown(path, -1);
    g_autofree char *folder = g_strconcat(lower, "/", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        if (g_str_has_prefix(folder, places[i]) || g_str_has_prefix(places[i], folder))
            return true;
    return false;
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
