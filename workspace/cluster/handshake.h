/* A deadline for libnats's TLS handshakes. It makes them on a blocking socket, outside its own time limit, and gives
 * out neither the socket nor its TLS context. So a server that froze during one would hold the thread for ever. */
#pragma once
#include <stdbool.h>

enum { HANDSHAKE_TIMEOUT_S = 4 };

/* Every TLS context that this thread makes between these two calls keeps the deadline for life, so reconnecting has it
 * too. The second says whether this thread's last handshake since the first timed out. */
void handshake_limit_begin(void);
bool handshake_limit_end(void);
