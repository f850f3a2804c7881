/* Small changes to a rules document. Each is a RulesEdit whose data is a JSON object of arguments. */
#pragma once
#include "base/http/url.h"
#include "bot/config/config.h"

/* {"key", "value"}; without a value, back to the default. Or {"values": {KEY: VALUE}}. */
bool edit_setting(json_t *rules, const void *args, GError **error);
/* {"repo", "agent"?, "read_only"?, "url"?, "forge_id"?} */
bool edit_add_grant(json_t *rules, const void *args, GError **error);
/* {"repo", "agent"?, "with_access"?}; without an agent, from all of them. It is refused if a grant of the whole owner
 * would then give more, unless that access is asked for. */
bool edit_remove_grant(json_t *rules, const void *args, GError **error);
/* {"host": "NAME", "NAME:PORT" or a URL, "internal"?, "address"?} */
bool edit_allow_host(json_t *rules, const void *args, GError **error);
/* {"host"}: download-only. A host that is on the list stays as it is. */
bool edit_allow_downloads(json_t *rules, const void *args, GError **error);
bool edit_remove_host(json_t *rules, const void *args, GError **error);
Url *edit_read_host(const json_t *args, GError **error);
/* {"lane", "state": "on", "off" or "auto"} */
bool edit_lane(json_t *rules, const void *args, GError **error);
/* {"name"} and, to add one, the members of its record */
bool edit_add_registry(json_t *rules, const void *args, GError **error);
bool edit_remove_registry(json_t *rules, const void *args, GError **error);
/* {"repo", "step", "command"?} and {"repo", "name", "value"?}; without the last, it is removed. A recipe
 * also takes {"repo", "steps": {STEP: COMMAND or null}}. */
bool edit_excused_test(json_t *rules, const void *args, GError **error);
bool edit_recipe(json_t *rules, const void *args, GError **error);
bool edit_variable(json_t *rules, const void *args, GError **error);
/* {"channel", "repo"?} */
bool edit_channel_repo(json_t *rules, const void *args, GError **error);
/* {"channel", "agent"?, "state": "on" or "off"} */
bool edit_agent_channel(json_t *rules, const void *args, GError **error);
/* {"person", "role", "name"?} */
bool edit_person(json_t *rules, const void *args, GError **error);
/* {"role", "permission", "state": "on" or "off"} */
bool edit_permission(json_t *rules, const void *args, GError **error);

/* Puts the text on the list, or takes it off. */
void edit_membership(json_t *list, const char *item, bool on);

/* A list, from a list or from text with commas or spaces between the items. Anything else is copied. */
json_t *edit_read_list(json_t *value);
