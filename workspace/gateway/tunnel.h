/* One connection out of a workspace: reads which host it wants, checks that, connects, and relays. */
#pragma once
#include "workspace/gateway/gateway.h"

enum { TUNNEL_MAX_COUNT = 8192 };

/* No more than `limit` tunnels will be open at once. */
bool tunnels_open(unsigned limit, GError **error);

/* `port` is the one that the client connected to. */
void tunnel_start_take(Gateway *gateway, int client_fd, uint16_t port);

/* Ends the tunnels that the list no longer allows. */
void tunnels_enforce_list(void);

/* Acts on passed deadlines, and returns the milliseconds until it should be called again, or -1. */
int tunnels_check_deadlines(void);
