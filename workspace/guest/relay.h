/* Lets programs in the workspace, such as git's remote helper, send service.* requests outwards. */
#pragma once
#include "base/rpc.h"

/* Returns a socket that listens at WORKSPACE_SOCKET, or -1. */
int relay_listen(GError **error);

/* Accepts one connection and serves it on threads of its own. A client that hangs up cancels its requests. */
void relay_accept(int listener, Rpc *outwards);
