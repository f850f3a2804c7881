/* Writing an HTML tree as text, in the manner of Markdown. */
#pragma once
#include "bot/tools/document/html_tree.h"
#include "bot/tools/document/prose.h"

typedef struct {
    const char *base;       /* the URL that links are relative to */
    const GumboNode *moved; /* written already, before the rest */
    size_t room;            /* the bytes that may still be written, with each copy of a word counted */
    bool in_code, in_link, in_item;
} HtmlWriter;

void html_write_children(HtmlWriter *writer, const GumboNode *node, Prose *prose);
bool html_is_shown(const GumboNode *node);

/* Takes that much of the room, or sets it to 0 and fails. */
bool html_take_room(HtmlWriter *writer, size_t bytes);

/* As rows if it holds data. One that only lays a page out is written as its cells, one after another. */
void html_write_table(HtmlWriter *writer, const GumboNode *table, Prose *prose);
