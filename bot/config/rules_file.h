/* A rules document as a person saved it. */
#pragma once
#include <glib.h>
#include <jansson.h>

/* Refuses what is not JSON, and two equal keys, naming the line. Its shape is checked when it is applied. */
json_t *rules_file_parse(GBytes *content, GError **error);
