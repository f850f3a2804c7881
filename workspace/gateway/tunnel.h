/* One connection out of a workspace: reads which host it wants, checks that, and either connects and relays or
 * leaves it to the downloader. */
#pragma once
#include "workspace/gateway/gateway.h"

enum { TUNNEL_MAX_COUNT = 8192 };

/* No more than `limit` tunnels will be open at once. */
bool tunnels_open(unsigned limit, GError **error);

/* `port` is the one that the client connected to. */
void tunnel_start_take(Gateway *gateway, int client_fd, uint16_t port);

/* Records the downloader's refusals that the event loop has not got to yet. */
void tunnels_catch_up(void);

/* Ends the tunnels that the list no longer allows, or now allows in another way. */
void tunnels_enforce_list(void);

/* Acts on passed deadlines, and returns the milliseconds until it should be called again, or -1. */
int tunnels_check_deadlines(void);
