#include "bot/review/pulls/description.h"

#include <string.h>

#include "base/regex.h"
#include "base/text.h"
#include "bot/conversation/imitation.h"
#include "bot/review/pulls/images.h"

#define MARK "<!-- thimble:"

enum { DIGEST_LENGTH = 12 };

typedef struct {
    size_t start, end; /* with its markers */
    char *text;        /* NULL if the part is missing */
    char *digest;
} Part;

static void part_clear(Part *part)
{
    g_free(part->text);
    g_free(part->digest);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Part, part_clear)

/* Saving a description in a browser turns every line ending into CRLF. */
static char *normalized(const char *text)
{
    GString *plain = g_string_new(text);
    text_replace(plain, "\r\n", "\n");
    return g_strstrip(g_string_free(plain, FALSE));
}

static char *digest_of(const char *text)
{
    char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    digest[DIGEST_LENGTH] = '\0';
    return digest;
}

/* What replaces a marker must not join the text after it into a new one. */
static char *without_markers(const char *text)
{
    g_autoptr(GString) safe = g_string_new(text);
    text_replace(safe, MARK, "<!-- quoted:");
    return normalized(safe->str);
}

static Part find_part(const char *body, const char *name)
{
    g_autofree char *pattern = g_strdup_printf(MARK "%s (\\w+) -->((?:(?!" MARK ").)*+)" MARK "end -->", name);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start = 0;
    int end = 0;
    if (!g_regex_match(regex, body, 0, &match) || !g_match_info_fetch_pos(match, 0, &start, &end))
        return (Part){0};
    g_autofree char *text = g_match_info_fetch(match, 2);
    return (Part){(size_t)start, (size_t)end, normalized(text), g_match_info_fetch(match, 1)};
}

static bool was_made_from(const Part *part, const char *text)
{
    g_autofree char *digest = digest_of(text);
    return g_str_equal(digest, part->digest);
}

static char *marked(const char *name, const char *text)
{
    g_autofree char *digest = digest_of(text);
    return g_strdup_printf(MARK "%s %s -->\n%s\n\n" MARK "end -->", name, digest, text);
}

static void replace_part(GString *body, const Part *part, const char *replacement)
{
    g_string_erase(body, (gssize)part->start, (gssize)(part->end - part->start));
    g_string_insert(body, (gssize)part->start, replacement);
}

/* Closes a code block or a fold that the model left open, which would swallow what people write below it. */
static char *self_contained(const char *summary)
{
    g_autofree char *labelled = imitation_label(summary);
    g_autofree char *safe = without_markers(labelled);
    g_auto(GStrv) lines = g_strsplit(safe, "\n", -1);
    GString *closed = g_string_new(safe);
    g_autofree char *fence = NULL;
    int folds = 0;
    for (char **line = lines; *line; line++) {
        const char *text = g_strstrip(*line);
        size_t run = strspn(text, *text == '~' ? "~" : "`");
        if (fence && g_str_has_prefix(text, fence) && !text[run])
            g_clear_pointer(&fence, g_free);
        else if (!fence && run >= 3 && !strchr(text + run, '`'))
            fence = g_strndup(text, run);
        for (const char *tag = fence ? NULL : strchr(text, '<'); tag; tag = strchr(tag + 1, '<'))
            folds +=
                !g_ascii_strncasecmp(tag, "<details", 8) - (folds > 0 && !g_ascii_strncasecmp(tag, "</details", 9));
    }
    if (fence)
        g_string_append_printf(closed, "\n%s", fence);
    for (; folds > 0; folds--)
        g_string_append(closed, "\n</details>");
    return g_string_free(closed, FALSE);
}

char *description_new(const Description *wanted)
{
    g_autofree char *summary = self_contained(wanted->summary);
    g_autofree char *record = without_markers(wanted->record);
    /* The record leads, so that nothing which the model writes can hide it or pass for it. */
    g_autofree char *first = marked("record", record);
    g_autofree char *second = marked("summary", summary);
    return g_strconcat(first, "\n\n", second, NULL);
}

/* False if the summary has changed and its place now belongs to a person. */
static bool update_summary(GString *body, const char *summary, bool revised)
{
    g_auto(Part) part = find_part(body->str, "summary");
    if (!part.text)
        return !revised;
    if (was_made_from(&part, summary))
        return true;
    if (!was_made_from(&part, part.text))
        return false;
    g_autofree char *replacement = marked("summary", summary);
    replace_part(body, &part, replacement);
    return true;
}

static void append_added_lines(GString *out, const char *edited, const char *original)
{
    g_auto(GStrv) lines = g_strsplit(edited, "\n", -1);
    g_auto(GStrv) known = g_strsplit(original ?: "", "\n", -1);
    const char *separator = "\n\n";
    for (char **line = lines; *line; line++) {
        if (!**line || g_strv_contains((const char *const *)known, *line))
            continue;
        g_string_append_printf(out, "%s%s", separator, *line);
        separator = "\n";
    }
}

static void update_record(GString *body, const char *record, const char *last_record)
{
    g_auto(Part) part = find_part(body->str, "record");
    if (g_strcmp0(part.text, record) == 0)
        return;
    g_autofree char *fresh = marked("record", record);
    if (!part.text) {
        g_string_append_printf(body, "%s%s", body->len ? "\n\n" : "", fresh);
        return;
    }
    g_autoptr(GString) replacement = g_string_new(fresh);
    if (!was_made_from(&part, part.text))
        append_added_lines(replacement, part.text, last_record);
    replace_part(body, &part, replacement->str);
}

char *description_update(const char *present, const Description *wanted, char **record)
{
    g_autoptr(GString) body = g_string_new(present);
    g_autofree char *summary = self_contained(wanted->summary);
    g_autofree char *facts = without_markers(wanted->record);
    *record = update_summary(body, summary, wanted->revised)
                  ? g_steal_pointer(&facts)
                  : g_strconcat(facts, "\n\n**Update from the thread**\n\n", summary, NULL);
    update_record(body, *record, wanted->last_record);
    return g_str_equal(body->str, present) ? NULL : g_strdup(body->str);
}

bool description_follows(const char *text, const char *template)
{
    g_autofree char *folded = g_utf8_casefold(text, -1);
    /* A line in a comment or a code block is no heading. */
    g_autoptr(GRegex) hidden = g_regex_new("<!--.*?(-->|\\z)|^ {0,3}(`{3,}|~{3,}).*?(^ {0,3}\\2|\\z)",
                                           G_REGEX_DOTALL | G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autofree char *shown = g_regex_replace_literal(hidden, template, -1, 0, "", 0, NULL);
    g_auto(GStrv) lines = g_strsplit(shown ?: "", "\n", -1);
    for (char **line = lines; *line; line++) {
        size_t level = strspn(*line, "#");
        if (level == 0 || (*line)[level] != ' ')
            continue;
        g_autofree char *heading = g_utf8_casefold(g_strchomp(*line), -1);
        if (!strstr(folded, heading))
            return false;
    }
    return true;
}

char *description_quote(const char *words, const char *forge_url)
{
    /* Code is skipped, so that @scope/package can still be copied from it. */
    g_autoptr(GRegex) mention = g_regex_new("(`++)[^\\n]*?\\1(*SKIP)(*FAIL)|(?<!\\w)@(?=\\w)", G_REGEX_RAW, 0, NULL);
    g_autofree char *linked = images_defuse(words, forge_url, NULL);
    g_autofree char *safe = without_markers(linked);
    g_autofree char *calm = g_regex_replace_literal(mention, safe, -1, 0, "@\u200b", 0, NULL);
    g_autofree char *closed = g_regex_replace_literal(REGEX("<(?=/blockquote)", G_REGEX_CASELESS | G_REGEX_RAW),
                                                      calm ?: "", -1, 0, "&lt;", 0, NULL);
    g_auto(GStrv) lines = g_regex_split_simple("[\\r\\n]", closed ?: "", G_REGEX_RAW, 0);
    g_autofree char *joined = g_strjoinv("\n> ", lines);
    return g_strconcat("> ", joined, NULL);
}
