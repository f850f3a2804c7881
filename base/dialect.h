/* How the connected forge names things. A service has one forge, so this holds for the whole process, as a locale does.
 * Any thread may call these. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct {
    bool merge_requests;   /* its name for pull requests, which it numbers apart from issues */
    const char *nested_at; /* its address, if it has groups within groups; else NULL */
} Dialect;

void dialect_set(Dialect dialect);

/* `text` with the forge's name for a pull request. The result is kept for good, so give it only the program's own fixed
 * words, and never what someone else wrote. `fail` does this to its format. */
const char *dialect_text(const char *text) G_GNUC_FORMAT(1);

/* What stands before a pull request's number. */
char dialect_pull_sign(void);

/* A copy of `nested_at`. */
char *dialect_nested_at(void);
