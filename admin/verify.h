/* "Verify": a thread of direct commands that proves the sandbox on a granted repository. */
#pragma once
#include <glib.h>
#include <jansson.h>

#include "bot/app/bot.h"

/* The latest verification, moved on as far as it can go, or JSON null.
 * {"repo", "started_ms", "thread", "state": "running", "passed" or "failed", "steps": [{"title", "state", "detail"}]}
 */
json_t *verification_advance(Bot *bot, GError **error);
