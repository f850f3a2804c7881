/* Whether what a change adds to the rules can be Slack's ids. Those that the rules hold already are not questioned,
 * since version 0.1.0 took any word in capitals. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* Both are whole documents. */
G_GNUC_WARN_UNUSED_RESULT bool slack_ids_check(const json_t *before, const json_t *after, GError **error);
