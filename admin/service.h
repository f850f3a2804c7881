/* A whole Thimble on one state folder: opening its parts in order, and closing them. */
#pragma once
#include <jansson.h>

#include "base/http/url.h"
#include "base/wait.h"
#include "bot/app/bot.h"

typedef struct Service {
    Bot *bot;
    int lock_fd;
    struct Control *control;
    struct HttpServer *web;
    struct DoctorRuns *doctor;
    const json_t *environment; /* the caller's, which outlives the service */
    Url *listen;
    Cancel *reopen; /* a restore wants the folder */
} Service;

bool service_make_state_folder(const char *state_dir, GError **error);

/* These return a descriptor that holds a lock, or -1; with ERROR_CONFLICT if it is taken. Whoever has the store open
 * holds the first. A restore holds the second with LOCK_EX, and a backup with LOCK_SH. */
int service_lock_folder(const char *state_dir, GError **error);
int service_lock_state(const char *state_dir, int how, GError **error);

/* Opens everything but the listeners and Slack, which is enough for one command of the command line. `environment`
 * is an object of variables. Fails with ERROR_CONFLICT while another process has the folder. */
Service *service_open(const char *state_dir, const json_t *environment, GError **error);

/* For after service_open: reports what the store key does not open. With `serves`, that may be a failure. */
bool service_check_key(Service *service, bool serves, GError **error);

/* Connects to Slack, takes up unfinished work, and listens on the control socket and on THIMBLE_LISTEN. */
bool service_serve(Service *service, GError **error);

/* Lets the running turns finish and their answers reach people, for at most drain_s or until `hurry`. */
void service_drain(Service *service, Cancel *hurry);

void service_close(Service *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Service, service_close)
