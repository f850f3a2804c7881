/* Repositories' variables in a rules document. An admin gives a value as text, and it is kept as {"encrypted": TEXT},
 * which opens only under the store key and for that repository and name. Where one of its recipe's commands repeats a
 * value, that is kept as [encrypted:NAME:TEXT]. */
#pragma once
#include "bot/config/rules.h"
#include "bot/store/store.h"

/* Encrypts the values that are still text, in place, and appends {"name", "value"} for each to `found` (optional). */
G_GNUC_WARN_UNUSED_RESULT bool variables_encrypt(Store *store, json_t *document, json_t *found, GError **error);

/* For rules that are not shared yet: puts the values in each RepoRules, leaving out those that do not open. */
void variables_decrypt(Store *store, Rules *rules);

/* Appends "NAME of OWNER/NAME" for each value that does not open, unless the document `known` (optional) has it too. */
void variables_list_locked(Store *store, json_t *document, const json_t *known, GPtrArray *names);
