/* What the service does by itself: moving a verification on, warning admins about budgets and the forge's token, and
 * deleting what is old. */
#pragma once
#include "bot/app/bot.h"

/* It watches the rules and the conversations, so free it only when they no longer change. */
Housekeeping *housekeeping_new(Bot *bot);
void housekeeping_free(Housekeeping *housekeeping);

G_GNUC_WARN_UNUSED_RESULT bool housekeeping_start(Housekeeping *housekeeping, GError **error);
void housekeeping_stop(Housekeeping *housekeeping);

/* Runs every job again, for what a deletion has had to leave behind. */
void housekeeping_run_soon(Housekeeping *housekeeping);
