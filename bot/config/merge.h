/* Comparing rules documents, and joining changes that were made side by side. */
#pragma once
#include "bot/config/config.h"

/* [{"path", "before", "after"}], where null stands for what is not set. */
json_t *rules_differences(json_t *before, json_t *after);

/* Edits `document`, the rules in force, for someone who last saw the version `base`. What has been changed since
 * stands. If the edit would change it too, this fails with ERROR_CONFLICT, and says who changed what. Lists count as
 * sets. */
G_GNUC_WARN_UNUSED_RESULT
bool rules_edit_from(Store *store, int64_t base, json_t *document, RulesEdit edit, const void *data, GError **error);
