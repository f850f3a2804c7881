/* The `search` tool's matching and wording, for a workspace's files and a mirror's alike. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Search Search;

/* Takes the call's "pattern", "ignore_case", "context" and "offset". The variables of `env` (optional) are masked. */
Search *search_new(const json_t *args, const json_t *env, GError **error);
void search_free(Search *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Search, search_free)

/* Whether search_add would show anything for this content. Several threads may ask at once. */
bool search_hits(const Search *search, const char *data, size_t size);

/* No more files with hits than this are needed to fill the page. */
int64_t search_files_needed(const Search *search);

/* Files must come in the same order for each page. Binary ones are passed over. False once the page is full. */
bool search_add(Search *search, const char *path, const char *data, size_t size);

/* Names a file that could not be searched, so that finding nothing does not mislead. */
void search_skip(Search *search, const char *path, const char *why);

/* Likewise, when there was no file to search. */
void search_note_no_files(Search *search);

char *search_text(const Search *search);
