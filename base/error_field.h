/* Which of a request's arguments an error is about, so that a form can show it beside that field. */
#pragma once
#include "base/error.h"

/* Names it, unless the error names one already, and returns false. error_to_json gives it as "field". */
bool fail_field(GError **error, const char *field);
