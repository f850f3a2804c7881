/* The one way in which the rules are written. rules_change is this with no version named. */
#pragma once
#include "bot/config/config.h"

typedef struct {
    const char *actor, *summary;
    /* If not 0, the version that the change was made from. What others have changed since stands, and a change to the
     * same thing fails with ERROR_CONFLICT. */
    int64_t base_version;
    /* If not 0, the version that a preview was made from: with any other in force, it fails with ERROR_CONFLICT. */
    int64_t if_version;
    bool from_the_past; /* a document that was once accepted, whose ids are not questioned */
    /* If set, nothing is written, and this receives {"version": the one in force, "changes": as rules_differences,
     * "access": as widening_withhold}. */
    json_t **preview;
} RulesWrite;

/* `edit` may be called more than once, and its last call is on the rules in force. */
G_GNUC_WARN_UNUSED_RESULT
bool rules_write(Config *config, const RulesWrite *write, RulesEdit edit, const void *data, GError **error);
