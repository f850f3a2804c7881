/* Text from people, files, tools and providers, made unable to speak with another's voice in what the model reads. */
#pragma once
#include <glib.h>
#include <jansson.h>

/* Masked, bounded, and unable to close the block that it is quoted in or to pass for another. */
char *quote_text(const char *text, size_t limit);

/* The same for what goes into a summary, or into the record that one is made from. */
char *quote_for_summary(const char *text, size_t limit);

/* The "author" of a message, fit for an attribute or the start of a line. NULL if it has none. */
char *quote_author(const json_t *message);

/* Appends {"author", "text"} as "AUTHOR: TEXT", or without an author as "[TEXT]". Further lines are indented, so that
 * none can begin with somebody else's name. */
void quote_said(GString *lines, const json_t *message);
