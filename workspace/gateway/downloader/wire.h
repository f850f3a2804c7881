/* A workspace's socket, with or without TLS. Nothing here blocks. */
#pragma once
#include <openssl/ssl.h>

#include "base/error.h"

typedef struct {
    int fd;
    SSL *tls; /* NULL for plain HTTP */
} Wire;

enum { WIRE_CLOSED = 0, WIRE_BLOCKED = -1, WIRE_DISTRUSTED = -2 /* the client refused our certificate */ };

/* `authority_fd` is for authority_read. */
void wires_open(int authority_fd);

/* Makes it answer TLS as `host`. */
bool wire_begin_tls(Wire *wire, const char *host, GError **error);

/* Known once something has been read. */
bool wire_is_http2(const Wire *wire);

/* These return a count above 0, or one of the values above. A write that was blocked must be repeated as it was. */
ssize_t wire_read(Wire *wire, void *data, size_t size);
ssize_t wire_write(Wire *wire, const void *data, size_t size);

/* Tells the client that nothing more will come. Later reads give the bytes as they arrive. */
void wire_finish(Wire *wire);

void wire_close(Wire *wire);
