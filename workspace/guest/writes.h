/* Notes which tracked files a dev server writes, so that no push takes them for the thread's work. The server runs
 * beside the thread's commands, so only the process tells whose a write is, and inotify does not name that. */
#pragma once

#define WRITES_NAME "thimble-writes"

/* `arguments` are CHECKOUT PROGRAM [ARGUMENT...]. Appends to the record of bot/repos/scripts/generated.sh, but not for
 * a file that somebody else had changed. Where the kernel cannot tell, nothing is noted. Returns the program's exit
 * status, once all that it started has ended. */
int writes_run(char **arguments);
