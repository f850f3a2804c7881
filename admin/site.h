/* What the HTTP listener serves, and to whom: the page, the admin API, /healthz and /metrics. */
#pragma once
#include "admin/http_server.h"
#include "admin/service.h"
#include "base/error.h"

/* The HTTP status of a refusal. */
unsigned admin_site_status(ErrorCode code);

HttpServer *admin_site_open(Service *service, GError **error);
