/* Store formats. The table `migrations` names the files of bot/store/migrations/ that a store has had. */
#pragma once
#include "bot/store/store.h"

/* The names of the store's migrations; it only reads. Fails with ERROR_INVALID if this version cannot migrate it. */
GStrv migrations_applied(Store *store, GError **error);

/* Applies the others in one transaction, so that a failure leaves a store that the earlier version still opens. */
G_GNUC_WARN_UNUSED_RESULT bool migrations_apply(Store *store, GStrv applied, GError **error);
