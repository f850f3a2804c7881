/* `thimble-guest thimble-text [strict]`: how Thimble's scripts read a file that a person saved (base/saved_text.h). */
#pragma once

#define TEXT_FILTER_NAME "thimble-text"

/* Decodes standard input to standard output. A program, and bytes that are not UTF-8, pass unchanged, unless `strict`
 * refuses them. Returns the exit status, after giving any reason on standard error. */
int text_filter_run(const char *mode);
