/* The current rules, and changing them. No tool can. */
#pragma once
#include "bot/config/rules.h"
#include "bot/store/store.h"

typedef struct Config Config;

/* Whether the actor may change the rules. It is asked twice: before the edit, with no `proposed`, and after it. */
typedef bool (*ConfigGuard)(const Rules *current, const Rules *proposed, const char *actor, GError **error);

Config *config_open(Store *store, ConfigGuard guard, GError **error);
void config_free(Config *config);

/* A reference to the current rules. */
G_GNUC_WARN_UNUSED_RESULT
Rules *rules_get(Config *config);
int64_t rules_version(Config *config);

/* Lets `edit` change a copy of the document, validates it, stores it as the next version and tells the watchers. */
typedef bool (*RulesEdit)(json_t *document, const void *data, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool rules_change(Config *config, const char *actor, const char *summary, RulesEdit edit, const void *data,
                  GError **error);

/* Pauses or resumes one agent, a schedule or an alert by its id, or with NULL all. Nothing else ends a pause, though a
 * document with "paused": true begins one. The watchers are told, and the rules keep their version. */
G_GNUC_WARN_UNUSED_RESULT bool config_set_paused(Config *config, const char *agent, bool paused, GError **error);

/* Registers, during start-up, a function to call after each change, on the thread that made it. */
void rules_watch(Config *config, void (*changed)(void *data), void *data);
