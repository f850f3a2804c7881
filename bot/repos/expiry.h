/* When the forge's token runs out. */
#pragma once
#include "git/forge/forge.h"

typedef struct {
    int64_t expires_s; /* 0 if it never does, or the forge does not say */
    int within_days;   /* the shortest period of notice that has begun; 0 before the first */
    char *text;        /* in whole sentences, with the next step once notice is due; NULL without `expires_s` */
} Expiry;
void expiry_clear(Expiry *expiry);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Expiry, expiry_clear)

G_GNUC_WARN_UNUSED_RESULT bool expiry_read(Forge *forge, Expiry *expiry, Wait wait, GError **error);
