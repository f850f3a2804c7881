/* Runs the git scripts of scripts/ in a workspace. A line "::KEY VALUE" of their output reports something to Thimble.
 */
#pragma once
#include "bot/repos/state.h"
#include "workspace/protocol/layout.h"

/* Thimble's own files in a workspace's home folder. */
#define HOME_STATE WORKSPACE_HOME "/.thimble"

typedef struct {
    const char *name;
    const char *const *args;  /* optional */
    const char *directory;    /* optional */
    const json_t *env;        /* optional */
    const char *input;        /* optional */
    bool memory_only;         /* as in Command */
    const char *const *parts; /* optional: scripts that only define functions for it */
    GString *said;            /* optional: gets the "::say" lines, even if the script fails */
} Script;

/* What a script reported. All of it is untrusted. */
typedef struct {
    char *said;            /* its "::say" lines, for people; never NULL */
    char *branch, *commit; /* NULL unless reported */
    char *committed;       /* the same: the positions of the arguments that a push has committed, with spaces between */
    bool set_up;           /* the checkout needs no set-up */
    bool clean;            /* there is no unpushed work */
    bool unprepared;       /* the disk has not been given its saved work and git's configuration */
} ScriptResult;

void script_result_free(ScriptResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScriptResult, script_result_free)

/* A script that fails gives the refusal that git got from the service, else the one that the script names, else its
 * output. */
ScriptResult *script_run(Repos *repos, const WorkspaceRef *workspace, const Script *script, Wait wait, GError **error);

/* The same in the context's workspace, and what it said becomes notices. */
ScriptResult *script_run_with_notices(Repos *repos, Context *context, const Script *script, GError **error);
