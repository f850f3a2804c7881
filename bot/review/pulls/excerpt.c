#include "bot/review/pulls/excerpt.h"

#include <stdbool.h>
#include <string.h>

#include "base/regex.h"
#include "base/terminal.h"
#include "base/text.h"

enum { MAX_LINE = 400, MAX_LINES = 200000, LINES_BEFORE = 2, LINES_AFTER = 8, CAUSE_LINES = 4, MAX_CAUSE_LINE = 160 };

#define NOISE "^(?:\\xef\\xbb\\xbf)?\\d{4}-\\d\\d-\\d\\dT[\\d:.]+Z ?|\\r"
#define TROUBLE \
    "(?<![\\w/-])(?<!\\b0 )(?:\\w*(?:Error|Exception)|error|ERROR|FAIL\\w*|[Ff]ail(?:ed|ure)|[Ff]atal|panic\\w*|" \
    "not ok)(?![\\w/-])|✕|✗|×"

typedef struct {
    char **lines;
    bool *kept;
    size_t first, end; /* the lines in question */
    size_t used;
} Selection;

static void selection_clear(Selection *selection)
{
    g_strfreev(selection->lines);
    g_free(selection->kept);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Selection, selection_clear)

/* Each line costs an allocation, and a log may be nothing but line ends. */
static const char *last_lines(const char *text)
{
    const char *start = text + strlen(text);
    for (size_t count = 0; start && count < MAX_LINES; count++)
        start = memrchr(text, '\n', (size_t)(start - text));
    return start ? start + 1 : text;
}

static Selection select_nothing(const char *log)
{
    g_autoptr(GRegex) noise = g_regex_new(NOISE, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *shown = terminal_strip_escapes(log);
    g_autofree char *plain = g_regex_replace_literal(noise, shown, -1, 0, "", 0, NULL) ?: g_strdup(shown);
    char **lines = g_strsplit_set(last_lines(g_strchomp(plain)), "\n", -1);
    size_t count = g_strv_length(lines);
    return (Selection){.lines = lines, .kept = g_new0(bool, count + 1), .end = count};
}

/* Actions begins each step with a "Run" group and ends a failed one with an error. What follows is clean-up. */
static void narrow_to_failed_step(Selection *selection)
{
    size_t step = 0;
    size_t end = 0;
    for (size_t i = 0; i < selection->end; i++) {
        if (g_str_has_prefix(selection->lines[i], "##[group]Run "))
            step = i;
        if (!g_str_has_prefix(selection->lines[i], "##[error]"))
            continue;
        if (end == 0)
            selection->first = step;
        end = i + 1;
    }
    selection->end = end ?: selection->end;
}

static bool keep_line(Selection *selection, size_t index, size_t limit)
{
    size_t cost = selection->kept[index] ? 0 : MIN(strlen(selection->lines[index]), MAX_LINE) + 1;
    if (selection->used + cost > limit)
        return false;
    selection->used += cost;
    selection->kept[index] = true;
    return true;
}

static void keep_end(Selection *selection, size_t limit)
{
    size_t index = selection->end;
    while (index > selection->first && keep_line(selection, index - 1, limit))
        index--;
}

static void keep_matches(Selection *selection, const char *pattern, GRegexCompileFlags flags, size_t limit)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | flags, 0, NULL);
    for (size_t i = selection->first; regex && i < selection->end; i++) {
        if (!g_regex_match(regex, selection->lines[i], 0, NULL))
            continue;
        if (!keep_line(selection, i, limit))
            return;
        size_t from = i - MIN(i - selection->first, LINES_BEFORE);
        for (size_t near = from; near < MIN(i + 1 + LINES_AFTER, selection->end); near++)
            keep_line(selection, near, limit);
    }
}

static char *render(const Selection *selection)
{
    GString *text = g_string_new(NULL);
    for (size_t i = selection->first; i < selection->end; i++) {
        g_autofree char *line = selection->kept[i] ? text_clip(selection->lines[i], MAX_LINE) : NULL;
        if (line)
            g_string_append_printf(text, "%s\n", line);
        else if (selection->kept[i + 1])
            g_string_append(text, "[…]\n");
    }
    return g_string_free(text, FALSE);
}

char *log_excerpt(const char *log, size_t limit)
{
    g_auto(Selection) selection = select_nothing(log);
    narrow_to_failed_step(&selection);
    keep_end(&selection, limit / 3);
    keep_matches(&selection, TROUBLE, 0, limit);
    keep_end(&selection, limit);
    return render(&selection);
}

char *log_search(const char *log, const char *words, size_t limit)
{
    g_auto(Selection) selection = select_nothing(log);
    g_autofree char *pattern = g_regex_escape_string(words, -1);
    keep_matches(&selection, pattern, G_REGEX_CASELESS, limit);
    return render(&selection);
}

/* 2 for an error with its own message, 1 for any other trouble, 0 for the rest and for a tool's closing words. */
static int weight_of(const char *line)
{
    const GRegex *closing =
        REGEX("^\\$ |complete log|\\[Help \\d|[Rr]e-?run |stack trace|ELIFECYCLE|exit (code|status)|"
              "^make.*\\*\\*\\*|subprocess|^\\s*(at|raise|throw|except|File) ",
              G_REGEX_RAW);
    const GRegex *message =
        REGEX("(\\w(Error|Exception)|\\b(error|Error|ERROR|fatal|FATAL|panic))( ?\\[?[A-Z_]+\\d*\\]?)?[:\\]] +\\S",
              G_REGEX_RAW);
    if (g_regex_match(closing, line, 0, NULL))
        return 0;
    return g_regex_match(message, line, 0, NULL) ? 2 : g_regex_match(REGEX(TROUBLE, G_REGEX_RAW), line, 0, NULL);
}

/* A compiler's first error is the cause, and a traceback's last. */
static void keep_causes(Selection *selection)
{
    size_t first = 0, last = 0;
    int heaviest = 0;
    for (size_t i = 0; i < selection->end; i++) {
        g_autofree char *start = g_strndup(selection->lines[i], MAX_LINE);
        int weight = weight_of(start);
        if (weight > heaviest)
            first = i;
        if (weight >= heaviest)
            last = i;
        heaviest = MAX(heaviest, weight);
    }
    selection->kept[first] = selection->kept[last] = heaviest > 0;
    selection->used = heaviest > 0 ? 1 + (first != last) : 0;
}

char *log_cause(const char *output)
{
    g_auto(Selection) selection = select_nothing(output);
    keep_causes(&selection);
    const GRegex *says_nothing = REGEX("^\\s*$|^\\[(exit status |This command is Thimble's)", G_REGEX_RAW);
    for (size_t i = selection.end; i-- > 0 && selection.used < CAUSE_LINES;)
        if (!selection.kept[i] && !g_regex_match(says_nothing, selection.lines[i], 0, NULL)) {
            selection.kept[i] = true;
            selection.used++;
        }
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < selection.end; i++) {
        g_autofree char *line = selection.kept[i] ? text_one_line(selection.lines[i], MAX_CAUSE_LINE) : NULL;
        if (line)
            g_string_append_printf(text, "%s%s", text->len ? "\n" : "", line);
    }
    return g_string_free(text, FALSE);
}
