/* What the launcher is given: `thimble-launcher CGROUP_COUNT BUBBLEWRAP ARGUMENT...`, and these descriptors. */
#pragma once

enum {
    LAUNCHER_FD_GUEST = 3, /* stays open, for the guest */
    LAUNCHER_FD_FILTER,    /* bubblewrap reads the seccomp filter here */
    LAUNCHER_FD_INFO,      /* and writes the guest's process id here */
    LAUNCHER_FD_GATEWAY,   /* see workspace/gateway/handover.h; not a socket if there is no gateway */
    LAUNCHER_FD_PROGRAM,   /* the launcher itself */
    LAUNCHER_FD_CGROUPS,   /* the first of CGROUP_COUNT */
    LAUNCHER_MAX_CGROUPS = 8,
};

/* A failure is one line, "thimble-launcher: STEP: ERROR". These steps tell why a machine cannot isolate. */
#define LAUNCHER_NAME "thimble-launcher"
#define LAUNCHER_STEP_NAMESPACES "making a new namespace"
#define LAUNCHER_STEP_USER "mapping the user"
#define LAUNCHER_STEP_LOOPBACK "setting up loopback"
#define LAUNCHER_STEP_BUBBLEWRAP "starting bubblewrap"
