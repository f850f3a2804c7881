#include "base/browse/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

#include "base/error.h"
#include "base/path.h"

enum { MAX_GLOB_BYTES = 4096 };

struct Pattern {
    pcre2_code *code;
};

struct Glob {
    Pattern *pattern; /* NULL takes all */
    bool is_negated;
};

Pattern *pattern_new(const char *text, bool ignore_case, GError **error)
{
    uint32_t options = PCRE2_MATCH_INVALID_UTF | PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    pcre2_set_newline(context, PCRE2_NEWLINE_ANYCRLF);
    int problem = 0;
    size_t at = 0;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                                     options | (ignore_case ? PCRE2_CASELESS : 0), &problem, &at, context);
    pcre2_compile_context_free(context);
    if (!code) {
        char reason[200];
        pcre2_get_error_message(problem, (PCRE2_UCHAR *)reason, sizeof reason);
        return or_null(fail(error, ERROR_INVALID,
                            "the pattern is wrong at byte %zu: %s" NEXT_STEP
                            "Put a backslash before a mark that is meant as text.",
                            at, reason));
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    return g_memdup2(&(Pattern){code}, sizeof(Pattern));
}

void pattern_free(Pattern *pattern)
{
    if (pattern)
        pcre2_code_free(pattern->code);
    g_free(pattern);
}

static void match_data_free(void *data)
{
    pcre2_match_data_free(data);
}

Match pattern_find(const Pattern *pattern, const char *data, size_t size, size_t *start)
{
    static GPrivate own = G_PRIVATE_INIT(match_data_free);
    pcre2_match_data *match = g_private_get(&own);
    if (!match)
        g_private_set(&own, match = pcre2_match_data_create(1, NULL));
    int result = pcre2_match(pattern->code, (PCRE2_SPTR)data, size, 0, 0, match, NULL);
    if (result >= 0 && start)
        *start = pcre2_get_ovector_pointer(match)[0];
    return result >= 0 ? MATCH_FOUND : result == PCRE2_ERROR_NOMATCH ? MATCH_NONE : MATCH_GAVE_UP;
}

static void append_literal(GString *regex, char c)
{
    if (g_ascii_ispunct(c))
        g_string_append_c(regex, '\\');
    g_string_append_c(regex, c);
}

/* These two return the last character that they took. */

/* NULL if the class is never closed. */
static const char *append_class(GString *regex, const char *at)
{
    bool is_negated = at[1] == '!' || at[1] == '^';
    const char *first = at + 1 + is_negated;
    const char *end = *first ? strchr(first + 1, ']') : NULL;
    g_string_append(regex, is_negated ? "[^/" : "[");
    for (at = first; end && at < end; at++) {
        if (*at == '-' && at > first && at + 1 < end)
            g_string_append_c(regex, '-');
        else
            append_literal(regex, *at);
    }
    g_string_append_c(regex, ']');
    return end;
}

static const char *append_stars(GString *regex, const char *glob, const char *at)
{
    size_t stars = strspn(at, "*");
    bool is_whole_name = stars > 1 && (at == glob || strchr("/{,", at[-1])) && strchr("/},", at[stars]);
    bool has_slash = is_whole_name && at[stars] == '/';
    g_string_append(regex, has_slash ? "(?:.*/)?" : is_whole_name ? ".+" : "[^/]*");
    return at + stars - !has_slash;
}

/* False if a bracket or a brace is never closed. */
static bool append_glob(GString *regex, const char *glob)
{
    int depth = 0;
    for (const char *at = glob; *at; at++) {
        if (*at == '*') {
            at = append_stars(regex, glob, at);
        } else if (*at == '[') {
            if (!(at = append_class(regex, at)))
                return false;
        } else if (*at == '{' || (*at == '}' && depth > 0)) {
            depth += *at == '{' ? 1 : -1;
            g_string_append(regex, *at == '{' ? "(?:" : ")");
        } else if (*at == '?' || (*at == ',' && depth > 0)) {
            g_string_append(regex, *at == '?' ? "[^/]" : "|");
        } else {
            at += *at == '\\' && at[1];
            append_literal(regex, *at);
        }
    }
    return depth == 0;
}

static Pattern *compile_glob(const char *typed, bool takes_folders)
{
    g_autofree char *text = path_as_typed(typed);
    bool is_folder = g_str_has_suffix(text, "/");
    if (is_folder)
        text[strlen(text) - 1] = '\0';
    g_autoptr(GString) regex = g_string_new(strchr(text, '/') ? "(?s)\\A" : "(?s)(?:\\A|/)");
    if (!append_glob(regex, text + (g_str_has_prefix(text, "./") ? 2 : *text == '/')))
        return NULL;
    g_string_append(regex, is_folder ? "/" : takes_folders ? "(?:/|\\z)" : "\\z");
    return pattern_new(regex->str, false, NULL);
}

Glob *glob_new(const char *text, GError **error)
{
    if (strlen(text) > MAX_GLOB_BYTES)
        return or_null(fail(error, ERROR_TOO_LARGE, "a glob may be at most %d bytes long", MAX_GLOB_BYTES));
    Glob glob = {.is_negated = *text == '!'};
    if (*text && !(glob.pattern = compile_glob(text + glob.is_negated, glob.is_negated)))
        return or_null(fail(error, ERROR_INVALID,
                            "the glob has a [ or { that is not closed, or a range that runs backwards" NEXT_STEP
                            "Put a backslash before a mark that is part of a name."));
    return g_memdup2(&glob, sizeof glob);
}

void glob_free(Glob *glob)
{
    if (glob)
        pattern_free(glob->pattern);
    g_free(glob);
}

static bool glob_matches(const Glob *glob, const char *path)
{
    g_autofree char *typed = g_str_is_ascii(path) ? NULL : path_as_typed(path);
    return pattern_find(glob->pattern, typed ?: path, strlen(typed ?: path), NULL) == MATCH_FOUND;
}

bool glob_takes(const Glob *glob, const char *path, size_t folder_length)
{
    return !glob->pattern || glob->is_negated != (glob_matches(glob, path) ||
                                                  (folder_length > 0 && glob_matches(glob, path + folder_length)));
}
