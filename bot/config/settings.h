/* Settings: the rows of settings/AREA.def, with their current values from the rules. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "bot/config/config.h"

/* SETTING_NUMBER(key, default, least, most, help), SETTING_SWITCH(key, default, help) and
 * SETTING_TEXT(key, default, "choice|choice" or NULL, help) each define SETTING_key. */
typedef enum {
#define SETTING_NUMBER(key, ...) SETTING_##key,
#define SETTING_SWITCH(key, ...) SETTING_##key,
#define SETTING_TEXT(key, ...) SETTING_##key,
#include "bot/config/settings/all.def"
} Setting;

const char *setting_key(Setting setting);
int64_t rules_number(const Rules *rules, Setting setting);
/* From a document's `settings`, or the default. */
const char *setting_text_in(const json_t *settings, Setting setting);

/* From the current rules. */
int64_t setting_number(Config *config, Setting setting);
bool setting_switch(Config *config, Setting setting);
char *setting_text(Config *config, Setting setting);

/* The items of a text that has commas between them. */
GStrv setting_split(const char *text);

/* For a number whose default depends on the machine. It holds for the whole process, in place of the row's. */
void setting_set_default(Setting setting, int64_t number);

/* [{"key", "type", "value", "default", "help", "area", ...}] */
json_t *settings_describe(const Rules *rules);

/* Checks a value for the named setting. It may be text as a person typed it. Returns it in its own type. */
json_t *setting_parse(const char *key, const json_t *value, GError **error);
bool setting_fail_unknown(const char *key, GError **error);
