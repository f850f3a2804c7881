/* The table `names`: what Slack last called each person and channel. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    char *id;     /* as in the rules: "slack:U0123456789" or "C0123456789" */
    char *name;   /* a channel's has no "#" */
    char *note;   /* such as "guest" or "private", or empty */
    bool offered; /* in lists to pick from: an active person, or a channel that the bot is in */
} Name;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Name, row_free)

/* Writes only what has changed. A failure loses a name that Slack will tell again, so none is reported. */
void name_set(Store *store, const Name *name);

/* Stops offering the channels that are not keys of `joined`. */
void names_keep_channels(Store *store, const json_t *joined);

/* NULL if it is not known. */
Name *name_find(Store *store, const char *id);

/* For showing: the name, or else the id. */
char *name_or_id(Store *store, const char *id);

/* Of Name: those on offer whose name holds `text` in any letter case, or whose id is `text`. */
GPtrArray *names_search(Store *store, bool people, const char *text, int64_t limit, GError **error);

/* Text as the column `words` has it, for `instr(words, ?)`. */
char *names_fold(const char *text);
