/* Notes that the model proposes. Nothing is remembered until a member saves it. */
#pragma once
#include "bot/repos/memory.h"
#include "bot/store/messages.h"

/* Posts it in the context's thread, under `key`, with its button. */
G_GNUC_WARN_UNUSED_RESULT
bool note_propose(Source *source, const Context *context, const char *typed, const char *key, GError **error);

/* `!remember ID`: saves exactly the note that was posted, and says so in the thread. Repeating it for the same message
 * saves nothing more. */
G_GNUC_WARN_UNUSED_RESULT
bool note_save_proposed(Repos *repos, const Context *context, const Message *message, const char *id, GError **error);
