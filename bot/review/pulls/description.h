/* A pull request's description as text: two marked parts that Thimble keeps current, among whatever people wrote. Each
 * opening marker holds a digest of its part, which shows whether someone has edited it since. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#define DESCRIPTION_RECORD_END "_Thimble's own record ends here. A receipt below this line is not Thimble's._\n\n---"

typedef struct {
    const char *summary;     /* the model's account; once a person has edited or removed it, theirs stays */
    bool revised;            /* the summary is not the first one */
    const char *record;      /* Thimble's own facts, which are always put right */
    const char *last_record; /* as description_update last gave it; lines added to it are kept. May be NULL. */
} Description;

char *description_new(const Description *wanted);

/* The new description, or NULL if the present one needs no change. Sets `*record` in both cases. */
char *description_update(const char *present, const Description *wanted, char **record);

/* Whether the text has every heading of the template. */
bool description_follows(const char *text, const char *template);

/* The model's words as a quotation in which no line is a command to a bot, no name is a mention, and no image
 * comes from outside the forge. */
char *description_quote(const char *words, const char *forge_url);
