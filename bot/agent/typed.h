/* A direct command runs as it was typed, though the store has it only with its tokens masked. What was typed waits
 * here, in memory alone. */
#pragma once
#include <glib.h>

typedef struct TypedCommands TypedCommands;

TypedCommands *typed_commands_new(void);
void typed_commands_free(TypedCommands *commands);

/* Returns the text masked. `address` and `key` name its message. */
char *typed_mask(TypedCommands *commands, const char *address, const char *key, const char *text);

/* Returns the masked command with its tokens. ERROR_INVALID if a restart has lost them. */
char *typed_restore(TypedCommands *commands, const char *address, const char *key, const char *masked, GError **error);

void typed_forget(TypedCommands *commands, const char *address, const char *key);
