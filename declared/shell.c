#include "declared/shell.h"

#include "declared/reader.h"

enum { MAX_NESTING = 20 };

typedef enum { END_LIST, END_AND, END_OR } Ending;

typedef struct {
    const char *at;
    Statement *statement;
    char *here_end; /* the word that ends a here-document which begins on the next line */
    int nesting;
} Lexer;

static void statement_free(void *data)
{
    Statement *statement = data;
    g_free(statement->text);
    g_ptr_array_unref(statement->commands);
    g_ptr_array_unref(statement->writes);
    g_free(statement);
}

static Ending read_part(Lexer *lexer, char closer);

static void read_nested(Lexer *lexer, char closer)
{
    if (++lexer->nesting > MAX_NESTING)
        lexer->at += strlen(lexer->at);
    bool simple = lexer->statement->simple;
    while (*lexer->at && *lexer->at != closer)
        read_part(lexer, closer);
    lexer->statement->simple = simple;
    lexer->at += *lexer->at != '\0';
    lexer->nesting--;
}

static char *read_word(Lexer *lexer, char closer)
{
    GString *word = g_string_new(NULL);
    for (char quote = 0, c; (c = *lexer->at) && (quote || (c != closer && !strchr(" \t\n;&|<>()", c)));) {
        lexer->at++;
        if (c == quote || (!quote && (c == '\'' || c == '"'))) {
            quote = quote ? '\0' : c;
        } else if (quote != '\'' && c == '\\' && *lexer->at) {
            if (*lexer->at++ != '\n')
                g_string_append_c(word, lexer->at[-1]);
        } else if (quote != '\'' && (c == '`' || ((c == '$' || (c == '=' && !quote)) && *lexer->at == '('))) {
            lexer->at += c != '`';
            read_nested(lexer, c == '`' ? '`' : ')');
            g_string_append(word, c == '=' ? "=$()" : "$()");
        } else {
            g_string_append_c(word, c);
        }
    }
    return g_string_free(word, FALSE);
}

static void skip_blanks(Lexer *lexer)
{
    for (;; lexer->at += 2) {
        lexer->at += strspn(lexer->at, " \t");
        if (lexer->at[0] != '\\' || lexer->at[1] != '\n')
            break;
    }
    if (*lexer->at == '#')
        lexer->at += strcspn(lexer->at, "\n");
}

static void read_redirection(Lexer *lexer, char closer)
{
    size_t length = strspn(lexer->at, "<>&");
    g_autofree char *sign = g_strndup(lexer->at, length);
    bool here = g_str_equal(sign, "<<");
    lexer->at += length + (here && lexer->at[length] == '-');
    skip_blanks(lexer);
    g_autofree char *target = read_word(lexer, closer);
    if (here) {
        g_free(lexer->here_end);
        lexer->here_end = g_steal_pointer(&target);
    } else if (g_str_has_suffix(sign, ">") && *target && !g_str_has_prefix(target, "/dev/")) {
        g_ptr_array_add(lexer->statement->writes, g_steal_pointer(&target));
    }
}

static void skip_here_document(Lexer *lexer)
{
    g_autofree char *end = g_steal_pointer(&lexer->here_end);
    while (end && *lexer->at) {
        g_autofree char *line = g_strndup(lexer->at, strcspn(lexer->at, "\n"));
        lexer->at += strlen(line);
        lexer->at += *lexer->at == '\n';
        if (g_str_equal(g_strstrip(line), end))
            return;
    }
}

/* Reads up to the next operator, and counts the blocks that keywords open and close. */
static void read_command(Lexer *lexer, char closer, int *blocks)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(4, g_free, TRUE);
    bool is_heading = false;
    for (skip_blanks(lexer); *lexer->at && *lexer->at != closer; skip_blanks(lexer)) {
        const char *sign = lexer->at + (g_ascii_isdigit(*lexer->at) || *lexer->at == '&');
        if (*sign == '<' || *sign == '>') {
            lexer->at = sign;
            read_redirection(lexer, closer);
            continue;
        }
        if (strchr("\n;&|()", *lexer->at))
            break;
        g_autofree char *word = read_word(lexer, closer);
        if (words->len > 0 || !MATCHES(word, "^(if|then|elif|else|fi|for|while|until|do|done|case|esac|[{}!])$")) {
            g_ptr_array_add(words, g_steal_pointer(&word));
            continue;
        }
        *blocks += MATCHES(word, "^(if|for|while|until|case|\\{)$") - MATCHES(word, "^(fi|done|esac|\\})$");
        is_heading |= MATCHES(word, "^(for|case)$");
        lexer->statement->simple = false;
    }
    /* What stands before a parenthesis is a function's name, or a pattern of `case`. */
    is_heading |= *lexer->at == '(' ? lexer->at[1] == ')' : *lexer->at == ')' && closer != ')';
    if (words->len > 0 && !is_heading)
        g_ptr_array_add(lexer->statement->commands, g_ptr_array_free(g_steal_pointer(&words), FALSE));
}

/* Reads a pipeline or a block, with the operator that ends it. */
static Ending read_part(Lexer *lexer, char closer)
{
    for (int blocks = 0;;) {
        read_command(lexer, closer, &blocks);
        char c = *lexer->at;
        if (!c || c == closer)
            return END_LIST;
        bool doubled = *++lexer->at == c && (c == '&' || c == '|');
        lexer->at += doubled;
        if (c == '\n')
            skip_here_document(lexer);
        if (c == '(')
            read_nested(lexer, ')');
        lexer->statement->background |= c == '&' && !doubled;
        if (blocks <= 0 && (doubled || strchr("\n;&", c)))
            return !doubled ? END_LIST : c == '&' ? END_AND : END_OR;
        lexer->statement->simple = false;
        if (c == '|')
            lexer->at += strspn(lexer->at, " \t\n");
    }
}

typedef struct {
    Statement *statement;
    const char *start, *end;
    Ending ending;
    bool joins_previous;
} Part;

static GArray *read_parts(const char *script)
{
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(Part));
    Lexer lexer = {.at = script};
    for (;;) {
        for (skip_blanks(&lexer); *lexer.at == '\n'; skip_blanks(&lexer))
            lexer.at++;
        if (!*lexer.at)
            break;
        Part part = {lexer.statement = g_new(Statement, 1), lexer.at};
        *part.statement = (Statement){.commands = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
                                      .writes = g_ptr_array_new_with_free_func(g_free),
                                      .simple = true};
        part.ending = read_part(&lexer, '\0');
        part.end = lexer.at - (part.ending != END_LIST ? 2 : lexer.at[-1] == ';' && *lexer.at);
        part.joins_previous = lexer.here_end != NULL;
        g_array_append_val(parts, part);
    }
    g_free(lexer.here_end);
    return parts;
}

/* `a && b` is two statements, unless `a` is a condition or `||` follows. One that looks at the status of the one before
 * stays with it. */
static void mark_joins(Part *parts, guint count)
{
    for (guint first = 0, last = 0; first < count; first = ++last) {
        g_autofree char *text = g_strndup(parts[first].start, parts[first].end - parts[first].start);
        bool whole = MATCHES(text, "^(\\[|!|test |command -v|which |grep )");
        for (; parts[last].ending != END_LIST && last + 1 < count; last++)
            whole |= parts[last].ending == END_OR || parts[last].joins_previous;
        for (guint i = first + 1; i <= last; i++)
            parts[i].joins_previous = whole;
        parts[first].joins_previous = first > 0 && MATCHES(text, "\\$[?!]|PIPESTATUS|^(exit|wait)\\b");
    }
}

GPtrArray *shell_split(const char *script)
{
    g_autoptr(GArray) array = read_parts(script);
    Part *parts = (Part *)array->data;
    mark_joins(parts, array->len);
    GPtrArray *statements = g_ptr_array_new_with_free_func(statement_free);
    int line = 0;
    for (guint i = 0; i < array->len; i++) {
        Statement *statement = parts[i].statement;
        for (; script < parts[i].start; script++)
            line += *script == '\n';
        for (; i + 1 < array->len && parts[i + 1].joins_previous; i++) {
            Statement *next = parts[i + 1].statement;
            g_ptr_array_extend_and_steal(statement->commands, next->commands);
            g_ptr_array_extend_and_steal(statement->writes, next->writes);
            statement->background |= next->background;
            statement->simple = false;
            g_free(next);
        }
        statement->line = line;
        statement->text = g_strchomp(g_strndup(script, parts[i].end - script));
        statement->simple &= statement->commands->len > 0;
        g_ptr_array_add(statements, statement);
    }
    return statements;
}
