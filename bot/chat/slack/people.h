/* Who is who in Slack, and who may talk to Thimble. */
#pragma once
#include "bot/chat/slack/api.h"

typedef struct People People;

People *people_new(SlackApi *api);
void people_free(People *people);

/* Asks Slack afresh, so that a change of standing counts at once. Returns {"id", "name", "email"}, or fails with
 * ERROR_PERMISSION_DENIED for someone who may not use Thimble. */
json_t *people_admit(People *people, const char *id, GError **error);

/* A name to show, which may be an hour old, with "(guest)" or "(external)" if that applies. NULL if unknown. */
char *people_name(People *people, const char *id);

/* What was typed, with people's names for their mentions. */
char *people_read_markup(People *people, const char *markup);
