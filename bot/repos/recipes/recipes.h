/* A repository's recipe: how to set it up, start what it needs, check it and serve it. */
#pragma once
#include "bot/config/grants.h"
#include "bot/conversation/context.h"

typedef struct Repos Repos;

/* A repository in an awake workspace. */
typedef struct {
    Grant *grant;         /* NULL if the workspace has no repository */
    char *directory;      /* /workspace/NAME, else /workspace */
    char *default_branch; /* refs/remotes/origin/ has it, unless the repository is empty */
    char *branch;         /* the thread's own, under thimble/ */
    char *base;           /* the branch that it started from */
    json_t *env;          /* for commands run there: the admin's variables and the pinned toolchains */
    json_t *setup;        /* {"output", "failed"} if set-up ran as this call prepared it; else NULL */
} Checkout;

typedef struct {
    bool advice; /* about pinned versions that the machine lacks */
    bool setup, start;
} RecipeDue;

/* Fills in `env`, then runs what is due. A step that fails becomes a notice with its output; only a stop or a lost
 * workspace is an error. Cheap when nothing is due. */
bool recipe_prepare(Repos *repos, Context *context, Checkout *checkout, RecipeDue due, GError **error);

/* Adds git pathspecs for the files that set-up depends on. */
void recipe_add_setup_inputs(GStrvBuilder *pathspecs);
