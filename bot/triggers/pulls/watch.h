/* The one thread that polls open pull requests, starts their automatic rounds and answers on them. */
#pragma once
#include <glib.h>

#include "bot/triggers/triggers.h"

typedef struct PullWatch PullWatch;

PullWatch *pull_watch_start(Triggers *triggers, GError **error);
void pull_watch_stop(PullWatch *watch);
