/* Proving that a grant works, for `thimble grant add` and `thimble doctor`. */
#pragma once
#include "bot/repos/repos.h"

typedef struct {
    Forge *forge;
    ForgeRepo repo; /* its id is 0 for a new grant */
    bool write;
    bool thorough; /* git also begins a push, even where the permissions are known */
} Examination;

typedef struct {
    ForgeRepository *repository;
    GPtrArray *problems; /* of GError: what would refuse a push or a call */
    GString *notes;      /* lines about what could not be proved, or is only good to know */
} Examined;

void examined_clear(Examined *examined);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Examined, examined_clear)

/* Fails if the API or git cannot read the repository. It changes nothing on the forge. Clear `out` after a failure too.
 */
G_GNUC_WARN_UNUSED_RESULT
bool repos_examine(Repos *repos, const Examination *asked, Examined *out, Wait wait, GError **error);
