/* Notes which of a checkout's files a command reads, so that Thimble knows when a set-up is out of date. */
#pragma once

#define READS_NAME "thimble-reads"

/* `arguments` are SOURCES READ LISTED PROGRAM [ARGUMENT...]. The file SOURCES names the files to watch, relative to the
 * current folder. Those that were opened are appended to READ. For each folder that was listed, LISTED gets git
 * pathspecs for the kinds of file that were read there, since a new one would be read too. In all three, each entry
 * ends with a NUL. Where the kernel cannot tell, everything counts as read. Returns the program's exit status. */
int reads_run(char **arguments);
