/* One connection from the workspace to a download-only host: reads each request, and writes its answer or refusal. */
#pragma once
#include "workspace/gateway/downloader/cache.h"

/* The two sockets of handover.h. `cache` may be NULL. */
void visitor_start_take(int client_fd, int gateway_fd, DownloadCache *cache);

/* Gives a turn to each connection that can go on. Returns whether any could go on further. */
bool visitors_run(void);

/* Ends the connections whose deadline has passed, and the slowest ones if together they take too much memory. */
void visitors_check_limits(void);

unsigned visitors_count(void);
