/* The rules: one versioned document that says who may do what. No tool can change it.
 *
 *   {"settings":     {KEY: VALUE},                             those that differ from their defaults
 *    "paused":       bool,
 *    "roles":        {"admin": [PERMISSION], "member": [PERMISSION]},
 *    "people":       {ID: {"role", "name"}},                   everyone else is a member
 *    "agents":       {NAME: {"instructions", "model", "channels": [ID], "skills": [NAME], "paused",
 *                            "grants": {"OWNER/NAME" or "OWNER/" and a star: "read" or "write"}}},
 *    "channels":     {ID: {"repo"}},
 *    "repositories": {"OWNER/NAME": {"url", "forge_id", "recipe": {STEP: COMMAND}, "variables": {NAME: VALUE}}},
 *    "lanes":        {NAME: bool},
 *    "hosts":        [{"host", "port", "internal", "address"}]} */
#pragma once
#include "bot/bot.h"
#include "bot/store/store.h"

#define DEFAULT_AGENT "default"

typedef struct RuleBook RuleBook;

RuleBook *rules_open(Store *store, GError **error);
void rules_free(RuleBook *book);

/* A reference to the current document. It never changes, and must not be changed. */
json_t *rules_get(const Bot *bot);
int64_t rules_version(const Bot *bot);

/* The agent's record within a document, or NULL. Borrowed. */
json_t *rules_agent(const json_t *rules, const char *name);

/* Lets `edit` change a copy, validates it, stores it as the next version and tells the watchers. */
typedef bool (*RulesEdit)(json_t *rules, const void *data, GError **error);
bool rules_change(Bot *bot, const char *actor, const char *summary, RulesEdit edit, const void *data, GError **error);

/* Registers, during start-up, a function to call after each change, on the thread that made it. */
void rules_watch(Bot *bot, void (*changed)(Bot *bot));
