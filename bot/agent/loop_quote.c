#include "bot/agent/loop_quote.h"

#include "base/json.h"
#include "base/regex.h"
#include "base/secret.h"
#include "base/text.h"

/* Models read a tag in any letter case, and with spaces in it. */
#define BLOCKS "message|thimble|earlier_messages|attachment"
#define TAG_START(names) "(?i)<(?=\\s*+/?\\s*+(?:" names ")\\b)"

/* Longer than any name that a surface gives, so that a "(guest)" at its end is never cut off. */
enum { MAX_AUTHOR_BYTES = 160 };

static char *replace_all(const GRegex *regex, const char *text, const char *replacement)
{
    return g_regex_replace_literal(regex, text, -1, 0, replacement, 0, NULL) ?: g_strdup("[unreadable]");
}

static char *quote(const GRegex *tags, const char *text, size_t limit)
{
    g_autofree char *masked = secret_mask(text);
    g_autofree char *bounded = text_head_tail(masked, limit);
    return replace_all(tags, bounded, "&lt;");
}

char *quote_text(const char *text, size_t limit)
{
    return quote(REGEX(TAG_START(BLOCKS), 0), text, limit);
}

char *quote_for_summary(const char *text, size_t limit)
{
    return quote(REGEX(TAG_START(BLOCKS "|summary|record"), 0), text, limit);
}

char *quote_author(const json_t *message)
{
    const char *author = json_get_text(message, "author", NULL);
    return author ? g_strdelimit(text_one_line(author, MAX_AUTHOR_BYTES), "\"<>[]:", '\'') : NULL;
}

void quote_said(GString *lines, const json_t *message)
{
    g_autofree char *author = quote_author(message);
    g_autofree char *text = replace_all(REGEX("\\R", 0), json_get_text(message, "text", ""), "\n  ");
    if (author)
        g_string_append_printf(lines, "%s: %s\n", author, text);
    else
        g_string_append_printf(lines, "[%s]\n", text);
}
