/* Regular expressions and globs, matched against bytes that need not be UTF-8. Any thread may use either. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct Pattern Pattern;

/* Perl's syntax. `^` and `$` hold at each line. */
Pattern *pattern_new(const char *text, bool ignore_case, GError **error);
void pattern_free(Pattern *pattern);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pattern, pattern_free)

typedef enum { MATCH_NONE, MATCH_FOUND, MATCH_GAVE_UP /* it took too many steps */ } Match;

/* `start` is optional. */
Match pattern_find(const Pattern *pattern, const char *data, size_t size, size_t *start);

typedef struct Glob Glob;

/* As ripgrep takes it: one without a slash matches in any folder, two stars stand for any number of folders, {a,b} is
 * either, and a first "!" leaves out the files and folders that match. An empty one takes every file. */
Glob *glob_new(const char *text, GError **error);
void glob_free(Glob *glob);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Glob, glob_free)

/* The glob may be meant from the root or from the folder that was asked for, whose part of `path` is the first
 * `folder_length` bytes. */
bool glob_takes(const Glob *glob, const char *path, size_t folder_length);
