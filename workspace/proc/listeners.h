/* The TCP sockets that listen in this network namespace. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct {
    int port;
    unsigned long inode;
} TcpListener;

/* An array of TcpListener. */
GArray *tcp_listeners(void);
