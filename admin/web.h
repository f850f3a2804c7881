/* The HTTP listener. */
#pragma once
#include "admin/service.h"

typedef struct Web Web;

/* Binds ADDRESS:PORT. Requests wait until web_start. */
Web *web_open(Service *service, const char *listen, GError **error);
bool web_start(Web *web, GError **error);
void web_close(Web *web);
