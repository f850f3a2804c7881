/* Tells a web server from whatever else listens on loopback. */
#pragma once
#include "base/wait.h"

typedef enum { SERVES_NOTHING, SERVES_HTTP, SERVES_PAGES } Serves;

/* Asks the port for "/". SERVES_PAGES means HTML or a redirect; a JSON API is only SERVES_HTTP. */
Serves probe_port(int port, Wait wait);
