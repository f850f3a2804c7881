/* The environment that commands start with. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* Fills in what the sandbox left unset, and makes the folders that it names. Call it before any thread starts. */
void environment_prepare(void);

/* The guest's own with `overrides`, which is {NAME: VALUE} or NULL, laid over it. */
GStrv environment_with(json_t *overrides, GError **error);
