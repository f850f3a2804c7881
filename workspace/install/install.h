/* The operator's half of the coding sandbox: `thimble sandbox install` and `remove`. Needs no running service. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

/* Absolute paths. Each may be NULL. */
typedef struct {
    const char *image;
    json_t *binds;
    const char *browser;
} InstallOptions;

typedef struct {
    const char *state_dir;
    InstallOptions options; /* added to those of the last install */
    const json_t *drops;    /* the paths of earlier options to leave out; may be NULL */
    void (*report)(const char *line);
    json_t *logins; /* install_sandbox adds {URL: login} for the registries that need one, and stores none */
} InstallRequest;

/* Provides the packages, learns the lanes' hosts and proves it all in a real workspace. Only then does it replace
 * STATE_INSTALL: install.json (see Installation) and home/, which the host copies into each new home folder. Neither
 * mentions the state folder's own path. */
bool install_sandbox(const InstallRequest *request, Wait wait, GError **error);

/* Deletes STATE_INSTALL, and reports the distribution's packages that stay. */
bool install_remove(const InstallRequest *request, GError **error);
