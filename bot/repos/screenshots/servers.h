/* The jobs that listen in one workspace, and starting the same in another. */
#pragma once
#include "bot/repos/repos.h"

/* One program to run. */
typedef struct {
    GStrv argv;
    char *directory;
    json_t *env;
} Launch;

typedef struct {
    char *title;
    GArray *ports;       /* of int, lowest first; never empty */
    GPtrArray *programs; /* of Launch: those that listen, without the rest of the job's script. May be empty. */
    GPtrArray *command;  /* of one Launch: the whole script */
} Server;

/* An array of Server, oldest first. */
GPtrArray *servers_list(Repos *repos, const Context *context, GError **error);

/* Its place among `ports`, or -1. */
int ports_find(const GArray *ports, int port);

/* Starts `launches` as jobs, and returns their ports once they have as many as `like` has. If they end or never
 * listen, they are stopped, and it fails with ERROR_FAILED and their output. */
GArray *servers_launch(Repos *repos, Context *context, const Checkout *checkout, const GPtrArray *launches,
                       const Server *like, GError **error);

/* The same for the checkout's dev command. */
GArray *servers_launch_dev(Repos *repos, Context *context, const Checkout *checkout, const Server *like,
                           GError **error);

/* Gives a job with the same title, if one is running, the time to listen. */
G_GNUC_WARN_UNUSED_RESULT
bool servers_await_same(Repos *repos, Context *context, const Checkout *checkout, const Server *like, GError **error);

/* Each job of the workspace with its last lines, as a code block. */
char *servers_output(Repos *repos, const Context *context, const Checkout *checkout);
