/* Runs the scripts of scripts/ in a workspace. A line "::KEY VALUE" of their output is a fact; the rest is text. */
#pragma once
#include "bot/repos/state.h"
#include "workspace/protocol/layout.h"

/* Thimble's own files in a workspace's home folder. */
#define HOME_STATE WORKSPACE_HOME "/.thimble"

typedef struct {
    const char *name;
    const char *const *args; /* optional */
    const char *directory;   /* optional */
    const json_t *env;       /* optional */
    const char *input;       /* optional */
} Script;

/* {"text", "facts": {KEY: [VALUE]}}, all of it untrusted. A script that fails gives the refusal that git got from
 * the service, else the one that the script names, else its output. */
json_t *script_run(Repos *repos, const WorkspaceRef *workspace, const Script *script, Wait wait, GError **error);

/* The last value of a fact, or NULL. */
const char *script_fact(const json_t *result, const char *key);

/* These pass on each "::say" line of the script. */
void script_repeat(const json_t *result, GString *out);
void script_notices(const json_t *result, Context *context);
