/* Routes that are answered from files, in place of a server. */
#pragma once
#include "screenshots/devtools.h"

typedef struct Stubs Stubs;

/* Reads the files of [{"url", "file", "status"?}], which may be NULL. Relative ones are in `directory`. */
Stubs *stubs_load(const json_t *list, const char *directory, GError **error);
void stubs_free(Stubs *stubs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stubs, stubs_free)

/* These accept NULL, as no stubs. */
bool stubs_are_empty(const Stubs *stubs);

/* Answers a tab's Fetch.requestPaused from the first stub that matches, or lets the request go on. */
void stubs_answer(Stubs *stubs, DevTools *devtools, const char *session, const json_t *paused);

/* The patterns that have answered a request. */
json_t *stubs_used(const Stubs *stubs);

/* For stubs that replace others on an open page, which still shows what those answered. */
void stubs_inherit_used(Stubs *stubs, const Stubs *earlier);

/* The absolute path of a regular file that a request names. */
char *named_file_find(const char *name, const char *directory, GError **error);
