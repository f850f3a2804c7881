/* A table's words as Markdown or roff. The words are plain text, in which only `code` is markup. */
#pragma once
#include <glib.h>

/* The words with a capital and a full stop. If there are none, this ends the program and names the row. */
char *sentence(const char *words, const char *row);

/* A paragraph that shows the text unchanged. */
void markdown_paragraph(GString *out, const char *text);

/* A table's first two lines, from "One | Two". */
void markdown_header(GString *out, const char *titles);

/* A row whose first cell is code. */
void markdown_row(GString *out, const char *name, ...) G_GNUC_NULL_TERMINATED;

/* A man page's entry for `name`. `operands` is optional. */
void roff_entry(GString *out, const char *name, const char *operands, const char *words);
