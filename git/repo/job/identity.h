/* Git reads a commit or a tag whose author has no e-mail address, no name or no time. libgit2 refuses it, and with it
 * the whole history. So libgit2 is shown such objects mended, under their own ids. */
#pragma once
#include <git2.h>
#include <glib.h>
#include <stdbool.h>

/* The commit or tag with each faulty author, committer or tagger rewritten; NULL if none is faulty. Pure. */
GString *identity_mend(const char *object, size_t size);

/* Has these objects read that way from now on. */
void identity_watch(git_odb *objects);

/* While this is on, objects are read as they are. Whatever writes or completes a pack needs that. */
void identity_read_verbatim(bool on);
