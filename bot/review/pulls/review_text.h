/* A review's words: reading the model's comments, placing them in the patch, and making them safe to post. */
#pragma once
#include "bot/repos/source.h"
#include "git/forge/review.h"

/* An array of ForgeLineComment, from ReviewRequest's `comments`. `body` only counts towards the limit. Pure. */
GArray *review_text_read_comments(const char *body, const json_t *list, const char *forge_url, GError **error);

/* Gives each comment its old path and line. Fails with ERROR_INVALID, naming the lines that would do, unless each lies
 * in one hunk of the patch from `base` to `commit`. */
G_GNUC_WARN_UNUSED_RESULT
bool review_text_place(Source *source, const char *base, const char *commit, GArray *comments, Wait wait,
                       GError **error);

/* Thimble's `record` leads, after the hidden `mark`. The model's words follow as a quotation, and then `comments`, if
 * that is not NULL. Pure. */
char *review_text_body(const char *mark, const char *record, const char *words, const GArray *comments,
                       const char *forge_url);

/* Whether the text is that of the review with this mark, or with NULL that of any of Thimble's. */
bool review_text_has_mark(const char *text, const char *mark);
