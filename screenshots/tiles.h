/* Pictures as files in SHOT_FOLDER, from where the service fetches them. */
#pragma once
#include "screenshots/picture.h"

/* Deletes what an earlier picture of that name left. Fails unless the name is lower-case letters. */
bool tiles_begin(const char *name, GError **error);

/* Numbers start at 1. */
bool tiles_save(const char *name, int number, GBytes *png, GError **error);

/* The first tiles, joined. */
Picture *tiles_load(const char *name, int most, GError **error);
