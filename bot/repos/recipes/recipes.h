/* A repository's recipe: how to set it up, start what it needs, check it and serve it. */
#pragma once
#include "base/embed.h"
#include "bot/config/grants.h"
#include "bot/conversation/context.h"

typedef struct Repos Repos;
typedef struct Toolchains Toolchains;

/* The files of scripts/ in this folder. */
extern const EmbeddedFile recipe_scripts[];

typedef struct {
    char *output; /* NULL if set-up did not run */
    bool failed;
} SetupResult;

/* A repository in an awake workspace. */
typedef struct {
    Grant *grant;           /* NULL if the workspace has no repository */
    char *directory;        /* /workspace/NAME, else /workspace */
    char *default_branch;   /* refs/remotes/origin/ has it, unless the repository is empty */
    char *branch;           /* the thread's own, under thimble/ */
    char *base;             /* the branch that it started from */
    json_t *env;            /* for commands run there: the admin's variables and the pinned toolchains */
    Toolchains *toolchains; /* what toolchains_supply chose; NULL without a repository */
    SetupResult setup;      /* of the call that prepared it */
    GError *cannot_push;    /* set while it is still on the branch of a pull request that has ended */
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
