/* One poll of one repository. */
#pragma once
#include "bot/triggers/triggers.h"
#include "git/forge/remarks.h"

/* `repo` is the name of its watch. Sets `*had_news` if anything was written there, or a mention is being worked on. A
 * quiet repository costs no write to the store. */
G_GNUC_WARN_UNUSED_RESULT
bool mentions_poll(Triggers *triggers, const char *agent, const char *repo, ForgeCursor *cursor, bool *had_news,
                   Wait wait, GError **error);
