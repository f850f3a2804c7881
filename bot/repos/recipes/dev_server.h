/* A repository's dev server, as a background job. */
#pragma once
#include "bot/repos/recipes/recipes.h"

typedef struct {
    int64_t job;
    int port;
    char *host; /* that it printed, as a URL has it; else "localhost" */
    bool was_running;
    char *command;
    char *output; /* what it has printed so far */
} DevServer;

void dev_server_clear(DevServer *server);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DevServer, dev_server_clear)

/* Starts the checkout's dev command, unless it is running, and waits until it listens. Fails with ERROR_NOT_CONFIGURED
 * if the recipe has no dev step, and with the server's output in the reason if it ends or never listens.
 * guest_job_stop ends it. */
bool dev_server_start(Repos *repos, Context *context, const Checkout *checkout, DevServer *server, GError **error);

/* The same, after stopping the one that is running. Unless it is NULL, `command` replaces the
 * recipe's for the rest of the thread. */
bool dev_server_restart(Repos *repos, Context *context, const Checkout *checkout, const char *command,
                        DevServer *server, GError **error);

/* The host under which the checkout's dev server announced that port, else "localhost". g_free it. */
char *dev_server_host(Repos *repos, const Context *context, int port);

/* Leaves a notice, once, if the checkout's dev server has ended by itself. It costs nothing where none was started. */
void dev_server_report_end(Repos *repos, Context *context);

/* For a workspace that is about to be deleted. */
void dev_server_forget(Repos *repos, const Context *context);

/* Whether a job with that title is the dev server of the checkout in `directory`. */
bool dev_server_has_title(const char *title, const char *directory);
