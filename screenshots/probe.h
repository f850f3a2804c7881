/* Tells a web server from whatever else listens on loopback. */
#pragma once
#include "base/wait.h"

typedef enum { SERVES_NOTHING, SERVES_HTTP, SERVES_PAGES } Serves;

/* Asks the port for "/". SERVES_PAGES means HTML, a redirect or HTTPS; a JSON API is only SERVES_HTTP. */
Serves probe_port(int port, Wait wait);

bool probe_speaks_tls(int port, Wait wait);

/* "socket:[INODE]", as a link in /proc names the socket that listens on the port, or NULL. */
char *probe_socket(int port);

/* How long the process that listens on the port has run. G_MAXDOUBLE if none is found. */
double probe_server_age_s(int port);

/* As probe_port, but the last server that gave a page is not asked again: it would render a whole page each time. */
Serves probe_port_once(int port, Wait wait);
