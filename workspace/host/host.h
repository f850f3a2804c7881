/* The host protocol's operations, as docs/reference/protocols.md lists them. */
#pragma once
#include "workspace/host/cgroup.h"
#include "workspace/sandbox/sandbox.h"

typedef struct {
    const char *folder, *install_folder, *mirrors_folder;
    SandboxKit *kit;
    const Cgroup *top;       /* NULL leaves the limits to the watchdog */
    const GError *no_cgroup; /* why it is NULL */
    const GError *problem;   /* if set, the host could not set itself up, and answers every request with this */
} HostSetup;

/* For the main thread, as the worker. Takes the socket, serves it until it closes, then ends every workspace. */
bool host_serve(const HostSetup *setup, int socket_fd, GError **error);
