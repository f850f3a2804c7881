/* The credentials that this process knows, so that no log line, prompt or message can repeat one. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#define SECRET_MARKER "[secret]"

/* Values shorter than eight bytes are ignored: masking them would mangle ordinary text. */
void secret_register(const char *value);
void secret_forget(const char *value);

/* Whether the bytes hold a registered value. */
bool secret_occurs_in(const char *data, size_t size);

/* A copy with every registered value replaced by SECRET_MARKER. */
char *secret_mask_registered(const char *text);

/* That, and every token in a known form masked as token.h describes. */
char *secret_mask(const char *text);

/* The same for every string in a value, which may be NULL. */
json_t *secret_mask_json(const json_t *value);

/* Wipes and frees. Declare a `g_autoptr(Secret) token = g_strdup(...)`. */
typedef char Secret;
void secret_free(Secret *value);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Secret, secret_free)
