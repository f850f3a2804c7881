/* What a provider's error means, and whether to try again. Nothing here does input or output. */
#pragma once
#include "bot/agent/model/model.h"

/* Sets the error from an HTTP status and the body, which may be NULL; an error within a stream has status 200.
 * ERROR_UNAVAILABLE and ERROR_RATE_LIMITED are the passing ones. Returns false. */
bool fault_explain(const Model *model, long status, const json_t *body, GError **error);

/* Seconds to wait after `failures` failures, going by the headers retry-after-ms and retry-after, either of which may
 * be NULL. */
double fault_delay_s(unsigned failures, const char *retry_after_ms, const char *retry_after);
