/* What the model is told about its situation: the date, the asker's time, its tier, grants, skills and instructions. */
#pragma once
#include "bot/config/config.h"
#include "bot/conversation/turn.h"
#include "bot/skills/skills.h"

/* Remembers what follows from the rules for as long as they stay the same. Safe to use from any thread. */
typedef struct Facts Facts;

Facts *facts_new(Store *store, Config *config, Skills *skills);
void facts_free(Facts *facts);

typedef struct {
    const Turn *turn;
    const GError *no_grants; /* why the grants do not hold in the thread, or NULL */
    unsigned offer;          /* its OFFER_ bits */
    const char *mcp_servers; /* what to say of them, or NULL */
} Situation;

/* `told` has the digest of each fact that the model has been told, by name. Appends the facts that differ to `text`,
 * and returns their digests likewise. */
json_t *facts_changed(Facts *facts, const Situation *situation, const json_t *told, GString *text);
