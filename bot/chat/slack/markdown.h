/* Markdown on its way to Slack. Pure; the input must be valid UTF-8. */
#pragma once
#include <glib.h>

/* Breaks every mention and remote image with an invisible character, which works inside code too, where an entity
 * might show as written. All other text is left as it is. */
char *markdown_defuse(const char *markdown);

/* Parts of at most `limit` bytes (256 or more), none of them blank. Cuts fall between paragraphs if they can, then
 * between lines, words and characters. A code block that is cut is closed and opened again. */
GStrv markdown_split(const char *markdown, size_t limit);
