/* Hides tokens (token.h) and the values of chosen variables in text, which may arrive in pieces that split one. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* Names, in an environment, the variables whose values are hidden, separated by spaces. */
#define MASK_VARIABLE "THIMBLE_MASKED"

/* Shorter values, such as "1" and "test", are left alone: masking them would mangle ordinary text. */
enum { MASK_MIN_LENGTH = 6 };

typedef struct Mask Mask;

/* `env` is {NAME: VALUE}, or NULL. Each value becomes "[masked:NAME]". */
Mask *mask_new(const json_t *env);
void mask_free(Mask *mask);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mask, mask_free)

/* Appends the piece to `out`. Unless it is the last, an end that could begin a value is held for the next call. */
void mask_feed(Mask *mask, const char *piece, size_t size, bool last, GString *out);

char *mask_marker(const char *name);

/* Masks a whole text. */
char *mask_text(const json_t *env, const char *text);

/* An environment in which each of `variables`, which is {NAME: VALUE} or NULL, is set and hidden. */
json_t *mask_environment(const json_t *variables);

/* mask_text with each of `variables`, which is {NAME: VALUE} or NULL: for showing a recipe's command. */
char *mask_variables(const json_t *variables, const char *text);
