/* Letting work in hand finish before the service closes. */
#pragma once
#include "admin/service.h"

/* Begins no more turns, and waits up to drain_s, or until `hurry`, for the running ones and their answers. Messages
 * are still stored, for the next start. */
void service_drain(Service *service, Cancel *hurry);
