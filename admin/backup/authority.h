/* Keeping a restore from undoing what was revoked since the backup: access, sign-ins, and leave to work. */
#pragma once
#include "bot/store/replaced.h"

/* Changes the restored store. `replaced` is empty if there was no store, or none that could be read. Returns the access
 * that the backup has beyond the present, as widening_withhold does, and sets `withheld` if it was taken out. It stays
 * in with `with_access`, and where the replaced store is not the backup's own, since that cannot have revoked any. */
json_t *authority_settle(Store *store, const Replaced *replaced, bool with_access, bool *withheld, GError **error);
