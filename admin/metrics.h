/* /metrics, in Prometheus's text format. It holds counts only, and no text of anyone's. */
#pragma once
#include "admin/service.h"

char *metrics_render(Service *service, Wait wait, GError **error);
