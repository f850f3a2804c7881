/* Deleting old threads with all that they hold, after thread_keep_days. */
#pragma once
#include "bot/app/bot.h"

/* Gives the setting its default, which is on only in a new installation. Call it before the rules are read. */
G_GNUC_WARN_UNUSED_RESULT bool retention_set_default(Store *store, GError **error);

/* A thread with unpushed work is told first, and goes a week later. One that cannot go yet is logged and passed over.
 */
G_GNUC_WARN_UNUSED_RESULT bool retention_delete_old_threads(Bot *bot, Wait wait, GError **error);

/* What deleting the thread would take: {"thread", "messages", "posts", "files", "disk", "unpushed_work"}. */
json_t *retention_describe_thread(Bot *bot, const Thread *thread, GError **error);

/* Deletes it now, and returns the same. ERROR_CONFLICT if it has work under way, or unpushed work without
 * `discard_work`. */
json_t *retention_delete_thread(Bot *bot, const Thread *thread, bool discard_work, Wait wait, GError **error);
