/* What the service does by itself: moving a verification on, warning admins about budgets, and forgetting old history.
 */
#pragma once
#include "admin/service.h"

typedef struct Housekeeping Housekeeping;

Housekeeping *housekeeping_start(Bot *bot, GError **error);
void housekeeping_stop(Housekeeping *housekeeping);
