/* The installer's commands: in trial workspaces, and on the machine itself. */
#pragma once
#include "workspace/install/installer.h"

typedef struct {
    int status;
    char *output;
} Outcome;

void outcome_clear(Outcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outcome, outcome_clear)

/* The last lines of the output, which is where programs explain a failure. */
char *outcome_tail(const Outcome *outcome);

/* A request about one workspace. `args` may be NULL. */
json_t *trial_call_take(const Installer *installer, const char *workspace, const char *op, json_t *args,
                        GError **error);

/* Starts the workspace anew from the saved record, with a gateway that allows nothing yet. */
bool trial_start(const Installer *installer, const char *workspace, GError **error);

/* Any exit status is a success here. `args` is an array, or NULL. Both streams come back. */
bool trial_run(const Installer *installer, const char *workspace, const char *script, json_t *args, Outcome *outcome,
               GError **error);

/* Runs a script on the machine, as the operator and in their environment. Only standard output comes back. */
bool machine_run(const char *script, const char *const *args, const char *directory, Outcome *outcome, Wait wait,
                 GError **error);

/* One of the files in scripts/. */
const char *install_script(const char *name);
