/* Splits a shell script far enough to tell what its parts do. Nothing is expanded or run. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* A part of a script that can run by itself: a command, a pipeline, or a whole `if`, loop or `a || b`. */
typedef struct {
    char *text;
    int line; /* from 0 */
    /* Of GStrv: the words of each simple command at any depth, without quotes, redirections and keywords. A command
     * comes after those that are substituted into it. */
    GPtrArray *commands;
    GPtrArray *writes; /* of char: the files that its output is sent to */
    bool simple;       /* it is its last command alone, apart from substitutions */
    bool background;
} Statement;

/* An array of Statement. Any text gives one. */
GPtrArray *shell_split(const char *script);
