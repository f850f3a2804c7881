#include "bot/triggers/mentions/text.h"

#include <string.h>

#include "base/regex.h"

#define OWN_NAME "thimble"
#define BOT_SUFFIX "[bot]"

enum { RUN_OF_WORDS = 5, SHORTEST_MESSAGE = 12, CODE_INDENT = 4, MAX_TICKS = 64 };

static bool is_name_character(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '-';
}

/* A name that goes on is another account's, a team's, a package's or a host's. */
static size_t match_name(const char *text, const char *name, size_t length)
{
    if (length == 0 || g_ascii_strncasecmp(text, name, length) != 0)
        return 0;
    length += g_str_has_prefix(text + length, BOT_SUFFIX) ? strlen(BOT_SUFFIX) : 0;
    const char *end = text + length;
    return is_name_character(*end) || ((*end == '/' || *end == '.') && g_ascii_isalnum(end[1])) ? 0 : length;
}

/* The length of the mention at `text`, or 0. */
static size_t mention_at(const char *text, const char *login)
{
    size_t login_length = strlen(login) - (g_str_has_suffix(login, BOT_SUFFIX) ? strlen(BOT_SUFFIX) : 0);
    size_t length = *text == '@'
                        ? match_name(text + 1, login, login_length) ?: match_name(text + 1, OWN_NAME, strlen(OWN_NAME))
                        : 0;
    return length ? length + 1 : 0;
}

static const char *after_bullets(const char *text)
{
    for (;;) {
        text += strspn(text, " \t");
        size_t digits = strspn(text, "0123456789");
        const char *mark = text + digits;
        if (!*mark || !strchr(digits ? ".)" : "-*+", *mark) || (mark[1] != ' ' && mark[1] != '\t'))
            return text;
        text = mark + 1;
    }
}

typedef struct {
    char fence;
    size_t fence_length; /* 0 outside a fenced block */
    bool in_paragraph, in_list;
} Blocks;

static bool follow_fence(Blocks *blocks, const char *content)
{
    size_t length = *content == '`' ? strspn(content, "`") : strspn(content, "~");
    const char *rest = content + length;
    if (blocks->fence_length) {
        if (*content == blocks->fence && length >= blocks->fence_length && !rest[strspn(rest, " \t")])
            blocks->fence_length = 0;
        return true;
    }
    if (length < 3 || (*content == '`' && strchr(rest, '`')))
        return false;
    blocks->fence = *content;
    blocks->fence_length = length;
    return true;
}

static bool is_prose(Blocks *blocks, const char *line)
{
    const char *start = line + strspn(line, " \t"), *content = blocks->fence_length ? start : after_bullets(start);
    size_t indent = (size_t)(start - line) + (memchr(line, '\t', (size_t)(start - line)) ? CODE_INDENT - 1 : 0);
    bool is_indented = !blocks->in_paragraph && indent >= (blocks->in_list ? 2 * CODE_INDENT : CODE_INDENT);
    bool prose = *start && (blocks->fence_length || !is_indented) && !follow_fence(blocks, content) && *content != '>';
    if (*start && !is_indented)
        blocks->in_list = content != start || (blocks->in_list && indent > 0);
    blocks->in_paragraph = prose && *content != '#';
    return prose;
}

/* The lines that are neither code nor quotation. The others become empty. */
static char *prose_of(const char *markdown)
{
    g_auto(GStrv) lines = g_strsplit(markdown, "\n", -1);
    Blocks blocks = {0};
    for (char **line = lines; *line; line++)
        if (!is_prose(&blocks, g_strchomp(*line)))
            **line = '\0';
    return g_strjoinv("\n", lines);
}

/* Where the code span that opens here ends. Backticks that nothing in the paragraph closes are plain text; `unclosed`
 * remembers that, so that a text full of them takes no longer. */
static const char *after_span(const char *text, const char *unclosed[static MAX_TICKS])
{
    size_t ticks = strspn(text, "`");
    const char *c = text + ticks;
    if (ticks >= MAX_TICKS || (unclosed[ticks] && unclosed[ticks] > text))
        return c;
    for (size_t run; *c && !(c[0] == '\n' && c[1] == '\n'); c += MAX(run, 1))
        if ((run = strspn(c, "`")) == ticks)
            return c + run;
    unclosed[ticks] = c;
    return text + ticks;
}

static const char *after_html(const char *text)
{
    static const char *const pairs[][2] = {
        {"<!--", "-->"}, {"<code", "</code>"}, {"<pre", "</pre>"}, {"<blockquote", "</blockquote>"}};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        size_t length = strlen(pairs[i][0]);
        if (g_ascii_strncasecmp(text, pairs[i][0], length) == 0 &&
            (i == 0 || text[length] == '>' || text[length] == ' '))
            return strcasestr(text, pairs[i][1]) ?: text + strlen(text);
    }
    return text + 1;
}

static bool has_mention(const char *markdown, const char *login)
{
    g_autofree char *prose = prose_of(markdown);
    const char *unclosed[MAX_TICKS] = {0};
    for (const char *c = prose; *c;) {
        /* After a letter or a slash it is part of an address. */
        if (mention_at(c, login) && (c == prose || !(g_ascii_isalnum(c[-1]) || strchr("/=", c[-1]))))
            return true;
        c = *c == '`' ? after_span(c, unclosed) : *c == '<' ? after_html(c) : c + 1 + (*c == '\\' && c[1]);
    }
    return false;
}

char *mention_request(const char *markdown, const char *login)
{
    if (!strchr(markdown, '@') || !has_mention(markdown, login))
        return NULL;
    const char *start = markdown + strspn(markdown, " \t\r\n");
    size_t name = mention_at(start, login);
    g_autofree char *words = g_strchomp(g_strdup(start + name + (name ? strspn(start + name, ",: \t\r\n") : 0)));
    const GRegex *approval =
        REGEX("\\A[!/]?approved?:?\\s+(?:commit\\s+)?`?([0-9a-f]{7,64})`?[.!]?\\z", G_REGEX_CASELESS | G_REGEX_RAW);
    return g_regex_replace(approval, *words ? words : start, -1, 0, "!approve \\L\\1", 0, NULL);
}

typedef struct {
    const char *start, *end;
    bool is_repeated;
} Word;

static GArray *words_of(const char *text)
{
    GArray *words = g_array_new(FALSE, FALSE, sizeof(Word));
    const char *start = NULL;
    for (const char *c = text;; c = g_utf8_next_char(c)) {
        bool is_letter = g_unichar_isalnum(g_utf8_get_char(c));
        if (start && !is_letter)
            g_array_append_vals(words, &(Word){.start = start, .end = c}, 1);
        start = is_letter ? start ?: c : NULL;
        if (!*c)
            return words;
    }
}

static char *run_of(const GArray *words, guint first, guint count)
{
    g_autoptr(GString) run = g_string_new(NULL);
    for (const Word *word = &g_array_index(words, Word, first); count > 0; word++, count--)
        g_string_append_c(g_string_append_len(run, word->start, word->end - word->start), ' ');
    return g_utf8_casefold(run->str, -1);
}

static int compare_runs(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static void add_runs(GTree *runs, const char *text)
{
    g_autoptr(GArray) words = words_of(text);
    guint count = MIN(words->len, RUN_OF_WORDS);
    for (guint i = 0; count > 0 && i + count <= words->len && strlen(text) >= SHORTEST_MESSAGE; i++)
        g_tree_insert(runs, run_of(words, i, count), runs);
}

/* Marks the words that are in one of the runs. With `forget`, those runs are taken out. */
static void find_runs(GTree *runs, GArray *words, bool forget)
{
    for (guint i = 0; i < words->len && g_tree_nnodes(runs) > 0; i++)
        for (guint count = 1; count <= RUN_OF_WORDS && i + count <= words->len; count++) {
            g_autofree char *run = run_of(words, i, count);
            bool found = forget ? g_tree_remove(runs, run) : g_tree_lookup(runs, run) != NULL;
            for (guint j = i; found && j < i + count; j++)
                g_array_index(words, Word, j).is_repeated = true;
        }
}

char *mention_leave_out(const char *answer, const char *const *said_elsewhere, const char *const *said_here)
{
    g_autoptr(GTree) runs = g_tree_new_full(compare_runs, NULL, g_free, NULL);
    for (; *said_elsewhere; said_elsewhere++)
        add_runs(runs, *said_elsewhere);
    for (; *said_here; said_here++) {
        g_autoptr(GArray) known = words_of(*said_here);
        find_runs(runs, known, true);
    }
    g_autoptr(GArray) words = words_of(answer);
    find_runs(runs, words, false);
    GString *kept = g_string_new(NULL);
    for (guint i = 0; i < words->len; i++) {
        const Word *word = &g_array_index(words, Word, i);
        if (word->is_repeated && (i == 0 || !word[-1].is_repeated))
            g_string_append(g_string_append_len(kept, answer, word->start - answer), MENTION_LEFT_OUT);
        answer = word->is_repeated ? word->end : answer;
    }
    return g_string_free(g_string_append(kept, answer), FALSE);
}
