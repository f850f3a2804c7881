/* Places that the service, the host and the guest all rely on. */
#pragma once

/* Inside a workspace. */
#define WORKSPACE_USER "thimble"
#define WORKSPACE_UID 1000
#define WORKSPACE_ROOT "/workspace"                    /* on the disk; a repository lives at /workspace/NAME */
#define WORKSPACE_HOME "/home/thimble"                 /* on the disk */
#define WORKSPACE_PROGRAMS "/opt/thimble/bin"          /* the static guest programs, read-only and on PATH */
#define WORKSPACE_BORROWED "/opt/thimble/objects"      /* the borrowed mirror's objects/, read-only */
#define WORKSPACE_TOOLCHAINS "/opt/thimble/toolchains" /* those that the host has fetched, read-only */
#define WORKSPACE_SOCKET "/run/thimble/guest.sock"     /* base/rpc.h; the guest relays service.* requests outwards */

/* Under the home folder: python, pip and pytest that follow the nearest .venv. */
#define HOME_PROJECT_PYTHON ".local/share/thimble/project-python"

/* Under the state folder. */
#define STATE_SERVICE "service" /* 0700: store, keys, control socket */
#define STATE_MIRRORS "mirrors" /* the worker's: MIRROR.git, where MIRROR is [a-z0-9-]+ */
#define STATE_HOST "host"       /* the worker's: disks and whatever else the host keeps */
#define STATE_INSTALL "install" /* written by `thimble sandbox install`, readable by the worker */

#define HOST_TOOLCHAINS "toolchains"    /* under STATE_HOST */
#define INSTALL_MICROMAMBA "micromamba" /* under STATE_INSTALL; missing if the installer could get none */
