/* "Verify": a thread of direct commands that proves the sandbox on a granted repository. */
#pragma once
#include "bot/triggers/triggers.h"

/* Both return the verification as the API shows it:
 * {"repo", "started_ms", "thread", "state": "running", "passed" or "failed", "steps": [{"title", "state", "detail"}]}
 */

/* Replaces the latest one. If `repo` is NULL, it takes the first repository that is granted by name. */
json_t *verification_begin(Triggers *triggers, const char *person, const char *repo, Wait wait, GError **error);

/* Moves the latest one on as far as it can go. JSON null if there has been none. */
json_t *verification_advance(Triggers *triggers, GError **error);
