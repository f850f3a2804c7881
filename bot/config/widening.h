/* The access that going back to an earlier rules document would bring back. */
#pragma once
#include <jansson.h>

/* Takes out of `earlier` all the access that `current` does not give, and returns it as [{"kind", "what"}], where
 * `what` is for people. Both are whole documents. All else in `earlier` stays, and so does whatever it forbids. */
json_t *widening_withhold(const json_t *current, json_t *earlier);
