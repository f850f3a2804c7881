/* What a provider's error means, and whether to try again. Nothing here does input or output. */
#pragma once
#include "bot/agent/model/model.h"

/* Sets the error from an HTTP status and the body, which is a JSON string if it is no JSON; an error within a stream
 * has status 200. ERROR_UNAVAILABLE and ERROR_RATE_LIMITED are the passing ones. Returns false. */
bool fault_explain(const Model *model, long status, const json_t *body, GError **error);

/* Replaces a failure to connect, which counts as passing, if its words show that waiting will not help. */
void fault_review_connection(GError **fault);

/* The quirk that would avoid such an error, or 0. */
unsigned fault_quirk(const Model *model, const json_t *body);

/* The start of anything that a server sent, on one line, masked, and without the markup of a web page. */
char *fault_quote_text(const char *text, size_t size);

/* Seconds to wait after `failures` failures, going by the headers retry-after-ms and retry-after, either of which may
 * be NULL. */
double fault_delay_s(unsigned failures, const char *retry_after_ms, const char *retry_after);
