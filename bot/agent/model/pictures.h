/* Copies of pictures that every provider accepts. The service decodes none itself: thimble-picture does. */
#pragma once
#include <jansson.h>

#include "base/wait.h"
#include "bot/store/store.h"

/* Whether the file, as files_add describes it, is a kind of picture that models can see. */
bool picture_is_supported(const json_t *file);

/* Appends the file's copies to `images`. Returns a remark for the model on how they differ from it, or on why there
 * are none; NULL if there is nothing to say. */
char *picture_add(Store *store, const json_t *file, json_t *images, Wait wait);
