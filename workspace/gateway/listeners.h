/* The gateway's sockets inside the workspace: its name server, and a listener for each allowed port. */
#pragma once
#include "workspace/gateway/gateway.h"

/* Waits for the launcher's message (handover.h) and starts serving. ERROR_STOPPED if the launcher ends first. */
bool listeners_open(Gateway *gateway, int launcher_fd, GError **error);

/* Call it after the list has changed. */
void listeners_follow_list(void);

/* Records the refused connections that the event loop has not got to yet. */
void listeners_catch_up(void);
