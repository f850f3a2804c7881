/* One Socket Mode connection, with a libwebsockets context and a thread of its own. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

typedef struct SlackSocket SlackSocket;

typedef struct {
    /* Runs on the socket's thread. The envelope is acknowledged if it returns true; if not, Slack sends it again. */
    bool (*receive)(void *data, const json_t *envelope);
    void (*on_spent)(void *data); /* see slack_socket_spent */
    void *data;
    int64_t idle_s;
} SocketOptions;

/* Returns once Slack has said hello. */
SlackSocket *slack_socket_open(const char *location, const SocketOptions *options, Wait wait, GError **error);
void slack_socket_close(SlackSocket *socket);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SlackSocket, slack_socket_close)

/* How many connections the app had at the hello, this one included. */
int64_t slack_socket_count(const SlackSocket *socket);

/* Triggered, with the reason, once the socket needs replacing: ERROR_STOPPED if Slack is only recycling it and it
 * still works, ERROR_NOT_CONFIGURED if Socket Mode was switched off. */
Cancel *slack_socket_spent(const SlackSocket *socket);
bool slack_socket_is_open(const SlackSocket *socket);
