/* Who acts, for which agent and where. Work below the tools takes this, so it needs no conversation. */
#pragma once
#include "base/wait.h"
#include "bot/config/grants.h"
#include "bot/config/principal.h"
#include "bot/conversation/thread.h"

/* Everything in it is borrowed. One thread at a time may use it. */
typedef struct {
    Principal principal; /* whose authority the work has */
    const char *agent;
    const Thread *thread;          /* NULL for work outside any conversation */
    const WorkspaceRef *workspace; /* NULL for work that needs none */
    int64_t began_ms;              /* when the work was asked for */
    Wait wait;

    bool direct;      /* a person asked with a command, and will read the result */
    GString *notices; /* lines about what happened on the way, such as a checkout; NULL if nobody reads them */
    void (*show_progress)(void *data, const char *step, const char *detail); /* optional */
    void *progress_data;
    const char *step, *subject; /* the caller's own progress, to show again after a checkout or a wake */

    int64_t queued_ms; /* spent waiting for a workspace, which is not time spent running code */
} Context;

/* For Thimble's own work in a workspace, such as a receipt or a base. */
Context context_for_workspace(const WorkspaceRef *workspace, Wait wait);

void context_notice(Context *context, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Shows what is being done now. `detail` may be NULL. */
void context_progress(const Context *context, const char *step, const char *detail);

/* The channel of its thread, or NULL. */
const char *context_channel(const Context *context);

Grantee context_grantee(const Context *context);
