/* What a restore takes over from the store that it replaces. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    json_t *all;            /* owns the others */
    json_int_t founded_ms;  /* when its first rules were made, which tells one installation from another */
    json_t *rules, *pauses; /* the latest document, and as in bot/config/pauses.h */
    json_t *sign_ins;
    int sandbox_enabled;
} Replaced;

/* Only reads the file, which a service may have open. */
G_GNUC_WARN_UNUSED_RESULT bool replaced_read(const char *path, Replaced *replaced, Wait wait, GError **error);
void replaced_clear(Replaced *replaced);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Replaced, replaced_clear)

/* Whether the store is an earlier or later state of the same installation. */
G_GNUC_WARN_UNUSED_RESULT bool replaced_is_related(Store *store, const Replaced *replaced, bool *related,
                                                   GError **error);

/* Puts the replaced store's sign-ins, or none if it was not read, in place of the store's. The store's metrics token
 * stays unless they include one. */
G_GNUC_WARN_UNUSED_RESULT bool replaced_copy_sign_ins(Store *store, const Replaced *replaced, GError **error);
