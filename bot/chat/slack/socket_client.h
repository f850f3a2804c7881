/* Keeps a Socket Mode connection open, replacing it whenever it is recycled, dropped or silent. It has no thread of
 * its own: one caller at a time drives it. */
#pragma once
#include "bot/chat/slack/catchup.h"

typedef struct {
    SlackApi *api;
    Inbox *inbox;
    CatchUp *catch_up;
    void (*report)(void *data, const GError *problem); /* NULL once connected */
    void (*wake)(void *data);                          /* asks for a step; called on a socket's thread */
    void *data;
} SocketClientOptions;

typedef struct SocketClient SocketClient;

SocketClient *socket_client_new(const SocketClientOptions *options);
/* Closes the sockets. Accepts NULL. */
void socket_client_free(SocketClient *client);

/* Does what is due, and sets the seconds until more is. Fails on what only the operator can mend. */
G_GNUC_WARN_UNUSED_RESULT bool socket_client_step(SocketClient *client, double *again_s, GError **error);

/* Asks for a socket's address, which is a credential. */
Secret *slack_socket_url(SlackApi *api, GError **error);
