/* The operator's half of the coding sandbox: `thimble sandbox install` and `remove`. Needs no running service. */
#pragma once
#include "base/wait.h"

typedef struct {
    const char *state_dir;
    const char *image;        /* optional */
    const char *const *binds; /* NULL-terminated; optional */
    const char *browser;      /* optional */
    void (*report)(const char *line);
} InstallRequest;

/* Provides the packages, learns the lanes' hosts and proves it all in a real workspace. Only then does it replace
 * STATE_INSTALL: install.json (see SandboxSpec) and home/, which the host copies into each new home folder. Neither
 * mentions the state folder's own path. */
bool install_sandbox(const InstallRequest *request, Wait wait, GError **error);

/* Deletes STATE_INSTALL, and reports the distribution's packages that stay. */
bool install_remove(const InstallRequest *request, GError **error);
