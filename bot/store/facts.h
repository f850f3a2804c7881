/* The table `facts`: small named values that belong to no other table. Reading one as another type is an error. */
#pragma once
#include "bot/store/store.h"

/* The facts that a restore looks at too. */
#define FACT_PAUSES "pauses"
#define FACT_SANDBOX_ENABLED "sandbox_enabled"
#define FACT_RESTORED_WITHOUT_KEY "restored_without_key"

/* A missing switch is off. */
G_GNUC_WARN_UNUSED_RESULT bool fact_get_switch(Store *store, const char *name, bool *on, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool fact_set_switch(Store *store, const char *name, bool on, GError **error);

/* A missing number is 0. */
G_GNUC_WARN_UNUSED_RESULT bool fact_get_number(Store *store, const char *name, int64_t *number, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool fact_set_number(Store *store, const char *name, int64_t number, GError **error);

/* An object or an array. A missing one is NULL, and setting NULL deletes it. */
G_GNUC_WARN_UNUSED_RESULT bool fact_get_document(Store *store, const char *name, json_t **document, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool fact_set_document(Store *store, const char *name, const json_t *document,
                                                 GError **error);
