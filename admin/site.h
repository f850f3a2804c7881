/* What the HTTP listener serves, and to whom: the page, the admin API, /healthz and /metrics. */
#pragma once
#include "admin/http_server.h"
#include "admin/service.h"

HttpServer *admin_site_open(Service *service, GError **error);
