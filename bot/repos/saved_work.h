/* Unpushed work outlives its disk: an archive is taken before the disk goes, and unpacked on the thread's next one. */
#pragma once
#include "bot/repos/state.h"

/* For WorkspaceHooks. A disk that the store cannot tell about counts as dirty. */
bool saved_disk_is_dirty(Repos *repos, const WorkspaceRef *workspace);
void saved_look_at_disk(Repos *repos, const WorkspaceRef *workspace, Wait wait);
bool saved_take(Repos *repos, const WorkspaceRef *workspace, Wait wait, GError **error);
bool saved_recover(Repos *repos, const WorkspaceRef *workspace, const char *host, bool *found, Wait wait,
                   GError **error);

/* Call it before anything may change the disk. */
bool saved_mark_dirty(Repos *repos, const WorkspaceRef *workspace, GError **error);

/* False only if there is known to be no archive. */
bool saved_exists(Repos *repos, const WorkspaceRef *workspace);

/* When the archive was taken, or 0. */
int64_t saved_at_ms(Repos *repos, const WorkspaceRef *workspace);

/* Unpacks the archive, if there is one, on a new disk. Each repository takes its part when it is checked out. An
 * archive that a push has overtaken becomes an offer instead. */
bool saved_unpack(Repos *repos, Context *context, bool *unpacked, GError **error);

/* An offer is work that must not replace what the thread has: it arrives as branches in the checkouts. `offers` is
 * from offers_list. */
bool saved_hand_over(Repos *repos, Context *context, const GPtrArray *offers, GError **error);

/* Makes the archive, if there is one, an offer, which a workspace with a stranger's code is never handed. */
bool saved_set_aside(Repos *repos, Context *context, GError **error);

/* For when the disk has all that the archive has. */
void saved_discard(Repos *repos, const WorkspaceRef *workspace);

/* For a thread that is being deleted: its archive and those of its offers. */
G_GNUC_WARN_UNUSED_RESULT bool saved_delete_all(Repos *repos, const WorkspaceRef *workspace, GError **error);
