/* What a rules document may hold. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* Checks the document, naming the place of the first fault, and fills in the members that were left out. */
bool rules_complete(json_t *rules, GError **error);
