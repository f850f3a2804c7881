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
#include "bot/store/store.h"

#define DEFAULT_AGENT "default"

typedef struct Config Config;

Config *rules_open(Store *store, GError **error);
void rules_free(Config *config);

/* A reference to the current document. It never changes, and must not be changed. */
json_t *rules_get(Config *config);
int64_t rules_version(Config *config);

/* The agent's record within a document, or NULL. Borrowed. */
json_t *rules_agent(const json_t *rules, const char *name);

/* Lets `edit` change a copy, validates it, stores it as the next version and tells the watchers. */
typedef bool (*RulesEdit)(json_t *rules, const void *data, GError **error);
bool rules_change(Config *config, const char *actor, const char *summary, RulesEdit edit, const void *data,
                  GError **error);

/* Registers, during start-up, a function to call after each change, on the thread that made it. */
void rules_watch(Config *config, void (*changed)(void *data), void *data);
