/* Starting a turn's workspace while the model writes its first reply. Nothing runs in it, and no session is taken. */
#pragma once
#include "bot/tools/tool.h"

typedef struct EarlyStart EarlyStart;

/* Returns at once; NULL if early starts are off. A failure is left for the first tool call to meet and report. */
EarlyStart *early_start_begin(Tools *tools, const Turn *turn);

/* For the end of the turn. A workspace that no tool used is put back as it was. Accepts NULL. */
void early_start_end(EarlyStart *early);
