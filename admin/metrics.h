/* /metrics, in Prometheus's text format. It holds counts only, and no text of anyone's. */
#pragma once
#include "admin/service.h"

/* [{"name", "type", "help"}]. A name ends with its labels, in braces. */
json_t *metrics_describe(void);

char *metrics_render(Service *service, Wait wait, GError **error);
