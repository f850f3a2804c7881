/* The words of a mention, and of its answer. Pure. Every text must be UTF-8. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#define MENTION_LEFT_OUT "[said in Slack]"

/* What the Markdown asks of Thimble: all of it, less a name that it begins with. NULL unless it has `@thimble` or
 * `@LOGIN` outside quotations, code and hidden comments. "approve COMMIT" becomes the direct command. */
char *mention_request(const char *markdown, const char *login);

/* The answer without what it repeats, word for word, of `said_elsewhere` and of none of `said_here`: five words in a
 * row, or the whole of a shorter message. */
char *mention_leave_out(const char *answer, const char *const *said_elsewhere, const char *const *said_here);
