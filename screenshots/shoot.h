/* One call, from the request to the report. */
#pragma once
#include "screenshots/visitor.h"

/* browser.shoot, as docs/reference/browser.md describes it. */
json_t *shoot(Visitor *visitor, json_t *arguments, Wait wait, GError **error);
