/* A socket belongs to the network namespace that it was made in, whoever holds it. So the launcher makes the
 * gateway's sockets inside and sends them out in one message, and the gateway itself never enters. */
#pragma once

/* The name server, and the address of every allowed name. */
#define GATEWAY_ADDRESS "127.77.0.1"

enum { GATEWAY_MAX_PORTS = 32 };

/* The descriptors in the message. */
enum {
    HANDOVER_DNS, /* UDP, bound */
    HANDOVER_TCP, /* the first of GATEWAY_MAX_PORTS, left unbound so that ports can be allowed later */
    HANDOVER_KNOCKS = HANDOVER_TCP + GATEWAY_MAX_PORTS, /* raw: each SYN to GATEWAY_ADDRESS. May be absent. */
    HANDOVER_COUNT,
};

/* The gateway program's own descriptors. */
enum {
    /* Frames (base/frame.h). First {"hosts", "proxy", "no_proxy"}, unanswered; then {"op", "args"}, each answered
     * with {"result"} or {"error"}. The gateway ends when this closes. */
    GATEWAY_FD_CONTROL = 3,
    GATEWAY_FD_LAUNCHER,
    /* One message (passing.h) for each connection to a download-only host: the client's socket, and one end of a new
     * socket pair. On that pair the gateway has already sent a frame {"entry", "tls", "addresses", "proxy_port",
     * "proxy_header"}, and the downloader sends one with each error to report. Closing either end ends the connection.
     */
    GATEWAY_FD_DOWNLOADER,
};

/* thimble-downloader CA_BUNDLE CACHE_FOLDER MIN_FREE_BYTES, where the folder may be empty. The host starts it when a
 * message waits, and it exits when it has been idle for a while. */
enum { DOWNLOADER_FD_GATEWAY = 3, DOWNLOADER_FD_AUTHORITY };
