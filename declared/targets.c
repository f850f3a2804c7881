#include "declared/targets.h"

#include "declared/document.h"

enum { MAX_BODY = 1 << 14, MAX_NAME = 100, MAX_VARIABLES = 40 };

static char *script_body(Reader *reader, const char *file, const char *folder, const char *name, Place *place)
{
    g_autofree char *path = path_in_repository(folder, file);
    const Document *document = document_read(reader, path);
    const json_t *script = document ? DIG(document->root, "scripts", name) : NULL;
    if (!script)
        return NULL;
    *place = document_place(document, script);
    g_autoptr(GString) body = g_string_new(json_string_value(script));
    for (size_t i = 0; i < json_array_size(script); i++)
        g_string_append_printf(body, "%s\n", json_string_value(json_array_get(script, i)) ?: "");
    /* In Composer's, "@php" is PHP and "@lint" is another script. */
    return g_regex_replace(REGEX("^@(?!php|composer)", G_REGEX_MULTILINE), body->str, -1, 0, "composer ", 0, NULL);
}

/* `$(GO) test` says more as `go test`. */
static void append_expanded(Reader *reader, GString *body, const char *line, const char *makefile, int *room)
{
    for (const char *open; (open = strchr(line, '$'));) {
        g_string_append_len(body, line, open - line);
        size_t length = open[1] == '(' || open[1] == '{' ? strspn(open + 2, G_CSET_A_2_Z G_CSET_DIGITS "_") : 0;
        if (length == 0 || length > MAX_NAME || !open[2 + length] || !strchr(")}", open[2 + length])) {
            g_string_append_c(body, '$');
            line = open + 1 + (open[1] == '$');
            continue;
        }
        g_autofree char *pattern = g_strdup_printf("^%.*s[ \\t]*[:?]*=[ \\t]*(.{0,200})", (int)length, open + 2);
        bool is_make = g_str_has_prefix(pattern, "^MAKE[");
        bool may = !is_make && --*room >= 0 && reader_spend(reader, strlen(makefile) / 4);
        g_autoptr(GRegex) regex = may ? g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL) : NULL;
        g_autofree char *value = regex ? capture(regex, makefile, NULL) : NULL;
        if (value)
            append_expanded(reader, body, value, makefile, room);
        else if (is_make)
            g_string_append(body, "make");
        line = open + 3 + length;
    }
    g_string_append(body, line);
}

static char *rule_body(Reader *reader, const char *runner, const char *text, const char *name, int *line)
{
    bool is_make = g_str_equal(runner, "make");
    g_autofree char *quoted = *name ? g_regex_escape_string(name, -1) : g_strdup("\\w[\\w-]*");
    g_autofree char *pattern =
        g_strdup_printf(is_make ? "^(?:[\\w./-]+ +)*%s(?: +[\\w./-]+)* *::?(?!:?=)(?![^#\\n]*=)(%s)"
                                : "^@?%s(?: +[*+$]*\\w+(?:=(?:\"[^\"\\n]*\"|'[^'\\n]*'))?)* *:(?!=)(%s)",
                        quoted, "(?:.*\\\\\\n)*.*(?:\\n(?:[\\t #].*|if.*|else.*|endif.*|(?=\\n)))*");
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *rule = regex ? capture(regex, text, line) : NULL;
    if (!rule)
        return NULL;
    g_autoptr(GString) joined = g_string_new(rule);
    text_replace(joined, "\\\n", " ");
    g_auto(GStrv) lines = g_strsplit(joined->str, "\n", -1);
    g_autofree char *heading = g_strndup(lines[0] ?: "", strcspn(lines[0] ?: "", "#;$("));
    GString *body = g_string_new(NULL);
    if (*g_strstrip(heading))
        g_string_append_printf(body, "%s %s\n", runner, heading);
    int room = is_make ? MAX_VARIABLES : 0;
    for (char **at = lines + (*lines != NULL); *at && body->len < MAX_BODY; at++) {
        if (!g_ascii_isspace(**at))
            continue;
        append_expanded(reader, body, *at + strspn(*at, " \t@-+"), text, &room);
        g_string_append_c(body, '\n');
    }
    return g_string_free(body, FALSE);
}

char *target_body(Reader *reader, const char *runner, const char *folder, const char *name, Place *place)
{
    static const char *const files[][2] = {{"make", "GNUmakefile"}, {"make", "makefile"}, {"make", "Makefile"},
                                           {"just", "justfile"},    {"just", "Justfile"}, {"just", ".justfile"}};
    Place unwanted;
    place = place ?: &unwanted;
    if (g_str_equal(runner, "npm") || g_str_equal(runner, "composer"))
        return script_body(reader, *runner == 'n' ? "package.json" : "composer.json", folder, name, place);
    for (size_t i = 0; i < G_N_ELEMENTS(files) && strlen(name) <= MAX_NAME; i++) {
        g_autofree char *path = g_str_equal(files[i][0], runner) ? path_in_repository(folder, files[i][1]) : NULL;
        const char *text = reader_text(reader, path);
        if (!text || !reader_spend(reader, strlen(text) / 4 + 1000))
            continue;
        g_tree_lookup_extended(reader->texts, path, (void **)&place->file, NULL);
        return rule_body(reader, runner, text, name, &place->line);
    }
    return NULL;
}
