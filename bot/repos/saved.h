/* Unpushed work outlives its disk: an archive is taken before the disk goes, and unpacked on the thread's next one. */
#pragma once
#include "bot/repos/state.h"

/* For WorkspaceHooks. */
bool saved_disk_is_dirty(Bot *bot, const Thread *thread);
void saved_look_at_disk(Bot *bot, const Thread *thread, Wait wait);
bool saved_take(Bot *bot, const Thread *thread, Wait wait, GError **error);
bool saved_recover(Bot *bot, const Thread *thread, const char *host, bool *found, Wait wait, GError **error);

/* Call it before anything may change the disk. */
bool saved_mark_dirty(Bot *bot, const Thread *thread, GError **error);

bool saved_exists(Bot *bot, const Thread *thread);

/* When the archive was taken, or 0. */
int64_t saved_at_ms(Bot *bot, const Thread *thread);

/* Unpacks the archive, if there is one, on a new disk. Each repository takes its part when it is checked out. An
 * archive that a push has overtaken becomes an offer instead. */
bool saved_unpack(ToolCall *call, bool *unpacked, GError **error);

/* An offer is work that must not replace what the thread has: it arrives as branches in the checkouts. */
bool saved_has_offers(Bot *bot, const Thread *thread);
bool saved_offer(ToolCall *call, GError **error);

/* For when the disk has all that the archive has. */
void saved_discard(Bot *bot, const Thread *thread);
