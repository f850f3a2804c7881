/* The control socket: the admin API over base/rpc.h, for whoever can enter the service's folder. */
#pragma once
#include "admin/service.h"
#include "base/rpc.h"

typedef struct Control Control;

Control *control_start(Service *service, GError **error);
bool control_has_clients(Control *control);
void control_stop(Control *control);

/* Fails with ERROR_UNAVAILABLE if no service is listening. */
Rpc *control_connect(const char *state_dir, GError **error);
