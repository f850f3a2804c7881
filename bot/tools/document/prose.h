/* Text that is being laid out in lines: runs of white space become one, and lines begin with the indent of the lists
 * and quotations that they are in. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct {
    GString *text;
    GString *indent;
    GString *marker;   /* such as "- ": for the next line, in the place of the indent's end */
    unsigned newlines; /* that are due before the next word: 2 leaves a blank line */
    bool space;        /* likewise */
    bool divider;      /* that space stands between two cells */
    bool is_one_line;  /* for a heading, a link or a cell, in which every break is a space */
    bool began_with_space;
} Prose;

Prose prose_begin(bool is_one_line);
void prose_clear(Prose *prose);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Prose, prose_clear)

void prose_break(Prose *prose, unsigned newlines);
void prose_add_words(Prose *prose, const char *words);
/* Adds the text with its white space as it is. */
void prose_add_verbatim(Prose *prose, const char *text);

/* Until prose_outdent is given the result, lines are indented: the first by `marker` and the others by `indent`, which
 * has the same length. */
size_t prose_indent(Prose *prose, const char *marker, const char *indent);
void prose_outdent(Prose *prose, size_t before);
