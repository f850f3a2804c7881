/* The steps of `thimble sandbox install`, in their order, and what they share. */
#pragma once
#include "workspace/install/install.h"
#include "workspace/protocol/host_process.h"
#include "workspace/protocol/layout.h"

/* Under the home folder. */
#define HOME_VENV ".venv"
#define HOME_OURS ".local/share/thimble"

typedef struct {
    const InstallRequest *request;
    Wait wait;
    char *scratch;  /* removed at the end */
    char *staged;   /* within it: what becomes STATE_INSTALL */
    json_t *record; /* install.json, as far as it is known */
    json_t *absent; /* the names of the needs that an image goes without */
    HostProcess *host;
    InstallOptions options; /* the request's and the earlier ones; borrowed from the record */
    char *micromamba;       /* NULL if there is none */
} Installer;

void installer_report(const Installer *installer, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Saves the record, for the workspaces that start from now on. */
bool installer_save(const Installer *installer, GError **error);

/* options.c: sets `options`, and reports those that it keeps from the last install. */
bool options_merge(Installer *installer, GError **error);

/* Adds the option to an error about it, and the way to drop it if it is an earlier one. */
bool options_fail(const Installer *installer, const char *option, const char *path, GError **error);

/* sources.c: checks and records the image, the --bind folders, the proxy and the certificate authorities. */
bool sources_record(Installer *installer, GError **error);

/* Records a folder to show in workspaces, unless they see it already. */
bool sources_add_bind(Installer *installer, const char *folder, GError **error);

/* browser.c: records the browser if there is one. Fails only for a --browser that cannot be used. */
bool browser_find(Installer *installer, GError **error);

bool browser_is_in_usual_place(const char *path);

/* Whether the distribution's "chromium" package is one that workspaces can run. The error names other builds. */
bool browser_has_package(GError **error);

/* toolchains.c: records each tool's versions, and the folders for PATH. */
bool toolchains_survey(Installer *installer, GError **error);
bool toolchains_have(const Installer *installer, const char *tool);
void toolchains_report(const Installer *installer);

/* micromamba.c: sets `micromamba`. If none can be had, it says so and the installation goes on without. */
bool micromamba_provide(Installer *installer, GError **error);

/* packages.c: installs what workspaces lack. `*changed` tells whether it did. */
bool packages_provide(Installer *installer, bool *changed, GError **error);

/* Runs each needed program in a workspace. */
bool packages_prove(Installer *installer, GError **error);

/* The distribution's packages that workspaces use and this machine has, separated by spaces. */
char *packages_present(void);

/* home.c: makes the folder that every new home starts as. */
bool home_make(Installer *installer, GError **error);
bool home_write(const Installer *installer, const char *name, const char *text, bool executable, GError **error);

/* registries.c: records the registries that the machine's clients use, and the hosts of each lane whose client
 * workspaces have. A lane that fails is reported. */
bool registries_learn(Installer *installer, GError **error);
