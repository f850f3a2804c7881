/* The YAML between the two "---" lines that open a SKILL.md. */
#pragma once
#include <glib.h>
#include <jansson.h>

/* {"name", "description"}, both valid under the Agent Skills format. Other fields are allowed, and ignored. */
json_t *front_matter_read(const char *text, GError **error);
