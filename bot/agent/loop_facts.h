/* What the model is told about its situation: the date, its tier, grants, skills and instructions. */
#pragma once
#include "bot/config/config.h"
#include "bot/conversation/thread.h"
#include "bot/skills/skills.h"

/* Remembers what follows from the rules for as long as they stay the same. Safe to use from any thread. */
typedef struct Facts Facts;

Facts *facts_new(Config *config, Skills *skills);
void facts_free(Facts *facts);

/* `told` has the digest of each fact that the model has been told, by name. Appends the facts that differ to `text`,
 * and returns their digests likewise. `no_grants` is why the grants do not hold in the thread, or NULL. */
json_t *facts_changed(Facts *facts, const Thread *thread, const GError *no_grants, const json_t *told, GString *text);
