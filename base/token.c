#include "base/token.h"

#include <stdint.h>
#include <string.h>

#include "base/error.h"

#define UPPER_AND_DIGITS G_CSET_A_2_Z G_CSET_DIGITS
#define ALPHANUMERIC UPPER_AND_DIGITS G_CSET_a_2_z
#define BASE64_URL ALPHANUMERIC "-_"
#define MARKER_START "[secret:"
#define KEY_KIND "a private key"
#define KEY_HEADER(label) "BEGIN " label "-----"
#define KEY_FOOTER "-----END"

enum {
    MIN_DISTINCT_CHARACTERS = 8,
    MAX_TOKEN = 16 << 10, /* bounds what a reader of pieces must hold back */
    DIGEST_LENGTH = 8,
    MIN_KEY_LINE = 40,
    MAX_KEY_GAP = 300, /* between two lines of a key: its headers, or what grep or a log puts before each line */
};

typedef struct {
    const char *kind, *prefix, *alphabet;
    size_t least; /* characters after the prefix; 0 for a key's header */
} Shape;

/* Only shapes that their issuers made recognisable: a guess from entropy would refuse every lock file. */
static const Shape shapes[] = {
    {"a GitHub token", "ghp_", ALPHANUMERIC, 36},
    {"a GitHub token", "gho_", ALPHANUMERIC, 36},
    {"a GitHub token", "ghu_", ALPHANUMERIC, 36},
    {"a GitHub token", "ghr_", ALPHANUMERIC, 36},
    {"a GitHub token", "ghs_", BASE64_URL ".", 36},
    {"a GitHub token", "github_pat_", ALPHANUMERIC "_", 60},
    {"a GitLab token", "glpat-", BASE64_URL, 20},
    {"a GitLab token", "gldt-", BASE64_URL, 20},
    {"a GitLab token", "glrt-", BASE64_URL, 20},
    {"a GitLab token", "glptt-", BASE64_URL, 20},
    {"a GitLab token", "gloas-", BASE64_URL, 20},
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
    {KEY_KIND, KEY_HEADER("PRIVATE KEY"), "", 0},
    {KEY_KIND, KEY_HEADER("RSA PRIVATE KEY"), "", 0},
    {KEY_KIND, KEY_HEADER("DSA PRIVATE KEY"), "", 0},
    {KEY_KIND, KEY_HEADER("EC PRIVATE KEY"), "", 0},
    {KEY_KIND, KEY_HEADER("OPENSSH PRIVATE KEY"), "", 0},
    {KEY_KIND, KEY_HEADER("ENCRYPTED PRIVATE KEY"), "", 0},
    {KEY_KIND, KEY_HEADER("PGP PRIVATE KEY BLOCK"), "", 0},
};
G_STATIC_ASSERT(G_N_ELEMENTS(shapes) <= 32);

/* A bit for each shape: whose prefix has that byte in that place, and whose alphabet has it. */
static uint32_t prefix_has[3][256], alphabet_has[256];

__attribute__((constructor)) static void index_shapes(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        for (size_t place = 0; place < G_N_ELEMENTS(prefix_has); place++)
            prefix_has[place][(guint8)shapes[i].prefix[place]] |= 1U << i;
        for (const char *c = shapes[i].alphabet; *c; c++)
            alphabet_has[(guint8)*c] |= 1U << i;
    }
}

typedef enum { ABSENT, PRESENT, UNDECIDED } Answer;

static Answer text_at(const TokenScan *scan, size_t at, const char *text)
{
    size_t length = strlen(text), left = scan->size - at;
    if (memcmp(scan->data + at, text, MIN(length, left)) != 0)
        return ABSENT;
    return left >= length ? PRESENT : scan->more ? UNDECIDED : ABSENT;
}

/* Documentation is full of "ghp_xxxxxxxx" and AWS's own "...EXAMPLE". */
static bool is_placeholder(const char *value, size_t length)
{
    bool seen[256] = {0};
    size_t distinct = 0;
    for (size_t i = 0; i < length; i++) {
        distinct += !seen[(guint8)value[i]];
        seen[(guint8)value[i]] = true;
    }
    return distinct < MIN_DISTINCT_CHARACTERS || memmem(value, length, "EXAMPLE", strlen("EXAMPLE"));
}

/* Within a longer word, such as base64 data, a prefix is chance. A written "\n", a URL's "%3D", a terminal's colour and
 * a diff's "+" still end a word. */
static bool begins_word(const TokenScan *scan, size_t at)
{
    char last = at > 0 ? scan->data[at - 1] : ' ', before = at > 1 ? scan->data[at - 2] : ' ';
    if (last == '+')
        return !g_ascii_isalnum(before) || scan->data[at] != 'A';
    if (!g_ascii_isalnum(last) || before == '\\' || (at > 2 && scan->data[at - 3] == '%'))
        return true;
    return (last == 'm' || last == 'K') && (before == '[' || (g_ascii_isdigit(before) && last == 'm'));
}

/* Sets `token->end` in any case, to where the search goes on. */
static Answer shape_at(const TokenScan *scan, size_t at, const Shape **shape, Token *token)
{
    *token = (Token){.start = at, .end = at + 1, .announced_at = at};
    uint32_t candidates = begins_word(scan, at) ? prefix_has[0][(guint8)scan->data[at]] : 0;
    for (; candidates; candidates &= candidates - 1) {
        int index = __builtin_ctz(candidates);
        *shape = &shapes[index];
        Answer prefix = text_at(scan, at, (*shape)->prefix);
        if (prefix == ABSENT)
            continue;
        if (prefix == UNDECIDED)
            return UNDECIDED;
        size_t value = at + strlen((*shape)->prefix), end = value, most = MIN(scan->size, at + MAX_TOKEN);
        while (end < most && (alphabet_has[(guint8)scan->data[end]] >> index & 1))
            end++;
        if (end == scan->size && scan->more)
            return UNDECIDED;
        if (end - value < (*shape)->least)
            return ABSENT;
        *token = (Token){(*shape)->kind, at, end, at};
        return (*shape)->least && is_placeholder(scan->data + value, end - value) ? ABSENT : PRESENT;
    }
    return ABSENT;
}

static bool is_base64(char c)
{
    return g_ascii_isalnum(c) || c == '+' || c == '/' || c == '=';
}

/* The "n" of a written "\n" is not part of the line after it, and a "+" may be a diff's. */
static bool begins_run(const TokenScan *scan, size_t at)
{
    char c = scan->data[at];
    return is_base64(c) && c != '+' && c != '=' && !(scan->data[at - 1] == '\\' && strchr("nrt", c));
}

/* JSON may write "/" as "\/". A last backslash may be the start of that. */
static size_t run_end(const TokenScan *scan, size_t at)
{
    size_t end = at, most = MIN(scan->size, at + MAX_TOKEN);
    while (end < most &&
           (is_base64(scan->data[end]) ||
            (scan->data[end] == '\\' && (end + 1 < scan->size ? scan->data[end + 1] == '/' : scan->more))))
        end++;
    return end;
}

static bool looks_random(const char *run, size_t length)
{
    bool upper = false, lower = false, other = false;
    for (size_t i = 0; i < length; i++) {
        upper |= g_ascii_isupper(run[i]);
        lower |= g_ascii_islower(run[i]);
        other |= !g_ascii_isalpha(run[i]);
    }
    return upper && lower && other;
}

/* Code and prose name a key's header too, so the first line must follow it directly or look like nothing else. */
static bool is_key_line(const TokenScan *scan, Token run, bool follows_directly)
{
    const char *text = scan->data + run.start;
    size_t length = run.end - run.start;
    if (length < MIN_KEY_LINE)
        return false;
    return scan->key == KEY_IN_BODY ||
           (!is_placeholder(text, length) && (follows_directly || looks_random(text, length)));
}

/* The key's next line. Its last one may be short, and is known by the footer: it is the last run before the footer's
 * line or, where the key has been pasted as one line, before the footer. */
static Answer next_key_line(const TokenScan *scan, Token *token)
{
    Token last_run = {0}, ends_line = {0};
    bool has_lines = false;
    for (size_t at = scan->at; at < scan->at + MAX_KEY_GAP;) {
        if (at == scan->size)
            return scan->more ? UNDECIDED : ABSENT;
        const Shape *shape = NULL;
        Answer footer = text_at(scan, at, KEY_FOOTER), other = shape_at(scan, at, &shape, token);
        if (footer == UNDECIDED || other != ABSENT)
            return other == PRESENT ? ABSENT : UNDECIDED;
        if (footer == PRESENT) {
            *token = has_lines ? ends_line : last_run;
            return token->kind && scan->key == KEY_IN_BODY ? PRESENT : ABSENT;
        }
        if (scan->data[at] == '\n' || (scan->data[at] == 'n' && scan->data[at - 1] == '\\')) {
            ends_line = last_run;
            has_lines = true;
        }
        if (!begins_run(scan, at)) {
            at++;
            continue;
        }
        *token = (Token){KEY_KIND, at, run_end(scan, at), scan->key_at};
        if (token->end == scan->size && scan->more)
            return UNDECIDED;
        if (is_key_line(scan, *token, !last_run.kind))
            return PRESENT;
        last_run = *token;
        at = token->end;
    }
    return ABSENT;
}

/* Nearly all of a text is passed over here. */
static size_t next_candidate(const TokenScan *scan)
{
    const guint8 *data = (const guint8 *)scan->data;
    size_t at = scan->at;
    while (at + 2 < scan->size &&
           !(prefix_has[0][data[at]] & prefix_has[1][data[at + 1]] & prefix_has[2][data[at + 2]]))
        at++;
    return at;
}

static Answer step_in_key(TokenScan *scan, Token *token)
{
    Answer line = next_key_line(scan, token);
    if (line == PRESENT)
        scan->at = token->end;
    if (line != UNDECIDED)
        scan->key = line == PRESENT ? KEY_IN_BODY : KEY_OUTSIDE;
    return line;
}

static Answer step_outside_key(TokenScan *scan, Token *token)
{
    const Shape *shape = NULL;
    scan->at = next_candidate(scan);
    Answer found = shape_at(scan, scan->at, &shape, token);
    if (found != UNDECIDED)
        scan->at = token->end;
    if (found != PRESENT || shape->least)
        return found;
    scan->key = KEY_AFTER_HEADER;
    scan->key_at = token->start;
    return ABSENT;
}

bool token_next(TokenScan *scan, Token *token)
{
    Answer found = ABSENT;
    while (found == ABSENT && scan->at < scan->size)
        found = scan->key == KEY_OUTSIDE ? step_outside_key(scan, token) : step_in_key(scan, token);
    return found == PRESENT;
}

static GString *append_marker(GString *out, const char *token, size_t length)
{
    g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)token, length);
    g_string_append_printf(out, MARKER_START "%.*s]", DIGEST_LENGTH, digest);
    return out;
}

void token_mask_scan(TokenScan *scan, GString *out)
{
    size_t done = scan->at;
    for (Token token; token_next(scan, &token); done = token.end) {
        g_string_append_len(out, scan->data + done, (gssize)(token.start - done));
        append_marker(out, scan->data + token.start, token.end - token.start);
    }
    g_string_append_len(out, scan->data + done, (gssize)(scan->at - done));
}

char *token_mask(const char *text)
{
    TokenScan scan = {.data = text, .size = strlen(text)};
    GString *masked = g_string_sized_new(scan.size);
    token_mask_scan(&scan, masked);
    return g_string_free(masked, FALSE);
}

/* PEM wraps at 64 characters, and OpenSSH at 70. */
static void append_excerpt(GString *out, const char *line, size_t length)
{
    size_t end = length - (length > 0 && line[length - 1] == '\r'), start = end;
    while (start > 0 && is_base64(line[start - 1]))
        start--;
    start += start == 0 && line[0] == '+' && end % 2 == 1;
    bool masks = (end - start == 64 || end - start == 70) && looks_random(line + start, end - start);
    g_string_append_len(out, line, (gssize)(masks ? start : end));
    if (masks)
        append_marker(out, line + start, end - start);
    g_string_append_len(out, line + end, (gssize)(length - end));
}

char *token_mask_excerpts(const char *text)
{
    g_autofree char *masked = token_mask(text);
    GString *out = g_string_new(NULL);
    for (const char *line = masked; *line;) {
        size_t length = strcspn(line, "\n");
        append_excerpt(out, line, length);
        line += length;
        if (*line)
            g_string_append_c(out, *line++);
    }
    return g_string_free(out, FALSE);
}

/* The start of the lines of base64 that end at `line`, or `line` itself unless one of them is long enough for a key. */
static const char *body_before(const char *text, const char *line)
{
    const char *body = line;
    bool is_key = false;
    while (body > text) {
        const char *end = body - 1 - (body - 1 > text && body[-2] == '\r'), *start = end;
        while (start > text && is_base64(start[-1]))
            start--;
        if (start == end || (start > text && start[-1] != '\n'))
            break;
        is_key |= end - start >= MIN_KEY_LINE;
        body = start;
    }
    return is_key ? body : line;
}

char *token_mask_key_ends(const char *text)
{
    GString *out = g_string_sized_new(strlen(text));
    const char *done = text;
    for (const char *at = text; (at = strstr(at, "\n" KEY_FOOTER)); at++) {
        const char *footer = at + 1;
        if (!memmem(footer, strcspn(footer, "\n"), "PRIVATE KEY", strlen("PRIVATE KEY")))
            continue;
        const char *line = body_before(done, footer);
        g_string_append_len(out, done, line - done);
        while (line < footer) {
            size_t length = strcspn(line, "\r\n"), ending = strspn(line + length, "\r\n");
            g_string_append_len(append_marker(out, line, length), line + length, (gssize)ending);
            line += length + ending;
        }
        done = footer;
    }
    return g_string_free(g_string_append(out, done), FALSE);
}

const char *token_find_marker(const char *text)
{
    for (const char *at = text; (at = strstr(at, MARKER_START)); at++) {
        const char *digest = at + strlen(MARKER_START);
        if (strspn(digest, "0123456789abcdef") == DIGEST_LENGTH && digest[DIGEST_LENGTH] == ']')
            return at;
    }
    return NULL;
}

static GHashTable *tokens_by_marker(const char *source, size_t size)
{
    GHashTable *tokens = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    TokenScan scan = {.data = source, .size = size};
    for (Token token; token_next(&scan, &token);) {
        GString *marker = append_marker(g_string_new(NULL), source + token.start, token.end - token.start);
        g_hash_table_insert(tokens, g_string_free(marker, FALSE),
                            g_strndup(source + token.start, token.end - token.start));
    }
    return tokens;
}

char *token_restore(const char *text, const char *source, size_t size, GError **error)
{
    g_autoptr(GHashTable) tokens = token_find_marker(text) ? tokens_by_marker(source, size) : NULL;
    g_autoptr(GString) restored = g_string_new(NULL);
    for (const char *at; (at = token_find_marker(text)); text = at + TOKEN_MARKER_LENGTH) {
        g_autofree char *marker = g_strndup(at, TOKEN_MARKER_LENGTH);
        const char *token = g_hash_table_lookup(tokens, marker);
        if (!token && !(size && memmem(source, size, marker, TOKEN_MARKER_LENGTH)))
            return or_null(fail(error, ERROR_INVALID, "%s stands for a credential that is hidden", marker));
        g_string_append(g_string_append_len(restored, text, at - text), token ?: marker);
    }
    return g_string_free(g_string_append(g_steal_pointer(&restored), text), FALSE);
}
