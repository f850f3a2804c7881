/* Bases at the host, and which one a new disk may be copied from. bot/spares decides which should exist. */
#pragma once
#include "bot/conversation/turn.h"

/* The hidden thread in whose workspace bases are built. It yields the processor and the disk to the others. */
enum { BUILDER_THREAD = -1 };

/* A digest of all that a set-up of the repository could see or be changed by. NULL if it is not granted. */
char *base_key(const Bot *bot, const char *agent, const char *repo, const json_t *installation);

/* The base of this repository and mirror that was built under today's key, or NULL. */
char *base_find(Bot *bot, const Thread *thread, const char *repo, const char *mirror, const json_t *installation);

/* As host.status, with "bases": {NAME: its number of spares}. */
json_t *bases_survey(Bot *bot, Wait wait, GError **error);

/* Ends the builder's workspace and keeps its disk as a base. */
bool base_seal(Bot *bot, const Thread *builder, const char *name, int64_t *size_mb, Wait wait, GError **error);

/* Ends the builder's workspace, and deletes its disk if it still has one. */
bool base_clear_builder(Bot *bot, const Thread *builder, GError **error);

bool base_stock(Bot *bot, const char *name, int64_t spares, Wait wait, GError **error);
bool base_drop(Bot *bot, const char *name, Wait wait, GError **error);

/* Whether a turn is using a workspace now. */
bool workspaces_are_busy(Bot *bot);
