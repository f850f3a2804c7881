/* Between source.c and refresh.c, which together implement source.h. */
#pragma once
#include "bot/repos/source.h"

/* The table for Repos.mirrors. */
GHashTable *refresh_new_mirrors(void);

/* The next refresh must ask the remote. */
void refresh_outdate(const Source *source);

/* The two halves of source_verify. The first changes nothing, so it may run beside another use of the source. */
ForgeRepository *source_ask_forge(const Source *source, Wait wait, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool source_take_answer(Source *source, const ForgeRepository *answer, GError **error);

/* source_run_remote without source_verify. */
json_t *source_run_at_known_url(const Source *source, RepoJob job, ForgeAccess access, Wait wait, GError **error);

/* Keeps the string, and so any pointer to it, if the value is the same. */
void replace_text(char **text, const char *value);
