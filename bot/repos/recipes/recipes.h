/* A repository's recipe: how to set it up, start what it needs, check it and serve it. */
#pragma once
#include "base/embed.h"
#include "bot/config/grants.h"
#include "bot/conversation/context.h"
#include "bot/repos/recipes/resolve.h"

typedef struct Repos Repos;
typedef struct Toolchains Toolchains;

/* The files of scripts/ in this folder. */
extern const EmbeddedFile recipe_scripts[];

typedef struct {
    char *output; /* NULL if set-up did not run */
    bool failed;
    bool guess_failed; /* a command that failed was Thimble's own guess */
    GPtrArray *parts;  /* of PartResult (steps.h), for those that ran; NULL if set-up did not */
} SetupResult;

/* A repository in an awake workspace. */
typedef struct {
    Grant *grant;               /* NULL if the workspace has no repository */
    char *directory;            /* /workspace/NAME, else /workspace */
    char *default_branch;       /* refs/remotes/origin/ has it, unless the repository is empty */
    char *branch;               /* the thread's own, under thimble/ */
    char *base;                 /* the branch that it started from */
    json_t *env;                /* for commands run there: the admin's variables and the pinned toolchains */
    Toolchains *toolchains;     /* what toolchains_supply chose; NULL without a repository */
    Recipe *declared;           /* by the default branch, as the workspace last fetched it; NULL without a repository */
    Steps *steps;               /* for that commit's files; likewise */
    GError *services_problem;   /* why a database that this call was to start did not */
    bool services_are_starting; /* until recipe_await_services */
    GError *lane_problem;       /* why a lane that this call was to provide does not work */
    bool setup_was_outdated;    /* recipe_update_setup has run it again */
    SetupResult setup;          /* of the call that prepared it */
    json_t *start_failures;     /* {NAME: output} for the parts of `start` that failed in that call, or NULL */
    bool is_fresh_spare;        /* that call took it from a spare, so its files are the default branch's */
    GError *cannot_push;        /* set while it is still on the branch of a pull request that has ended */
} Checkout;

typedef struct {
    bool advice; /* about pinned versions that the machine lacks */
    bool setup, start;
    bool awaits_later; /* the caller will call recipe_await_services */
} RecipeDue;

/* Given `grant` and `declared`, fills in `steps` and `env`, then runs what is due. A step that fails becomes a notice
 * with its output; only a stop or a lost workspace is an error. Cheap when nothing is due. */
bool recipe_prepare(Repos *repos, Context *context, Checkout *checkout, RecipeDue due, GError **error);

/* Returns once the databases that recipe_prepare left starting answer, or have failed. */
G_GNUC_WARN_UNUSED_RESULT
bool recipe_await_services(Repos *repos, Context *context, Checkout *checkout, GError **error);

/* The part of a checkout's `env` that names the values to mask. */
json_t *recipe_variables(const Grant *grant);

/* The steps for the working tree as it is now. Adds to `env` what its projects need beyond the default branch's. */
Steps *recipe_look(Repos *repos, Context *context, Checkout *checkout, GError **error);

/* After a command that did not find a program: supplies what a new project in a folder needs, and says so. */
void recipe_supply_after_miss(Repos *repos, Context *context, Checkout *checkout);

/* Runs set-up on demand, first trying again for what could not be supplied. Its result is the checkout's `setup`. A
 * time-out, a limit or a stop is an error. */
G_GNUC_WARN_UNUSED_RESULT
bool recipe_set_up_again(Repos *repos, Context *context, Checkout *checkout, const Steps *steps, GError **error);

/* Runs set-up again, as recipe_prepare would, if what it reads has changed since it ran. */
G_GNUC_WARN_UNUSED_RESULT
bool recipe_update_setup(Repos *repos, Context *context, Checkout *checkout, const Steps *steps, GError **error);

/* Fails if a toolchain or a service is not as the repository asks. A check's result then says nothing about the code.
 */
G_GNUC_WARN_UNUSED_RESULT
bool recipe_check_supplied(const Checkout *checkout, GError **error);

/* Adds git pathspecs for the files that set-up depends on. */
void recipe_add_setup_inputs(GStrvBuilder *pathspecs);
