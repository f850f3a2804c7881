/* The "before" side of a comparison: a workspace of its own, with the base's code, dependencies and servers, and a copy
 * of the thread's data. */
#pragma once
#include "bot/repos/repos.h"

typedef struct Before Before;

/* Notes what runs in the thread's workspace and copies its data, as they are now. `request` is the browser's, for the
 * files that it names. Sentences about what is not exact go to `caveats`. Its arguments are borrowed. */
Before *before_plan(Repos *repos, Context *thread, const Checkout *checkout, const json_t *request, GPtrArray *caveats,
                    GError **error);

/* Ends the workspace, and has it deleted. */
void before_free(Before *before);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Before, before_free)

/* The base's short name. */
const char *before_commit(const Before *before);

typedef struct {
    int port;           /* that serves there what the thread's workspace serves on the port that was asked for */
    bool by_hand;       /* that server is neither the dev command nor the start step's */
    bool lacks_server;  /* another one did not come up */
    bool has_hand_made; /* some server was started by hand */
    bool on_copy;       /* it got as far as running on a copy of some data, even if it then failed */
} Serving;

/* Makes a workspace in place of any earlier one, sets it up and starts the servers. With `own_data` they run on what
 * the base's set-up and start make. */
G_GNUC_WARN_UNUSED_RESULT
bool before_serve(Before *before, int port, bool own_data, Serving *serving, GPtrArray *caveats, GError **error);

/* Its `workspace` is NULL until before_serve has made one. */
Context *before_context(Before *before);

/* What its servers have printed, as a code block. Only after before_serve has succeeded. */
char *before_output(const Before *before);
