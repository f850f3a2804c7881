/* Store formats. A format is the set of migrations that a store has had. */
#pragma once
#include "bot/store/store.h"

/* The names of the store's migrations; it only reads. Fails with ERROR_INVALID if this version lacks one. */
json_t *migrations_applied(Store *store, GError **error);

/* Applies those that are not in `applied`, each in a transaction. */
bool migrations_apply(Store *store, const json_t *applied, GError **error);
