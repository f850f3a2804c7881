/* The workspace's half of `search`, `list_files` and `git_diff`: a command that prints one page of the result. */
#pragma once
#include <glib.h>

#define BROWSE_NAME "thimble-browse"

/* `request` is JSON: the tool's arguments, and "masked", the names of the variables to mask. $THIMBLE_FOLDER is put
 * before each name that is shown. The actions:
 *
 *   search, list   read names of files in the current folder from standard input, each ending with a NUL
 *   folder         lists the current folder
 *   page           reads lines from standard input
 *
 * Returns the exit status. After a failure it has printed the error as JSON. */
int browse_run(const char *action, const char *request);

/* A PathLister. */
GStrv browse_folder_names(void *unused, const char *folder);
