/* Gives a checkout the toolchains, servers and system packages that its recipe asks for: the machine's own where they
 * fit, else those that its host fetches. */
#pragma once
#include "bot/repos/recipes/recipes.h"
#include "declared/recipe.h"

typedef struct {
    const Recipe *recipe;     /* NULL declares nothing */
    const char *const *tools; /* optional: others that its projects need, at any version; unknown names are skipped */
    /* Optional: the folders, from the checkout's root, whose `.venv` is made by uv, Poetry or Pipenv. */
    const char *const *python_projects;
    /* Tells the thread of each version that is not as asked, and tries again what failed before. */
    bool announce;
} ToolchainNeeds;

typedef struct {
    char *tool;    /* as in RecipeTool, or a service's kind */
    char *range;   /* that was asked for */
    char *source;  /* the file that asks; empty if it is only implied */
    char *version; /* in use; empty if there is none or it is not known */
    bool fetched;  /* it is not the machine's own */
    /* Why the wish was not met, or NULL. A version of the same series meets it. */
    GError *problem;
} ChosenToolchain;

/* This file in a checkout says that a new project below its root has been seen to need a toolchain. */
#define INNER_PROJECTS_MARK ".git/thimble-inner-projects"

struct Toolchains {
    GPtrArray *chosen; /* of ChosenToolchain */
    /* The first of their problems, borrowed. While it is set, a check's result says nothing about the code. */
    const GError *unmet;
    GError *packages_problem; /* why some system packages are missing, or NULL */
    GStrv new_files; /* manifests and lock files at the root that only the working tree has, and INNER_PROJECTS_MARK */
};

void toolchains_free(Toolchains *toolchains);

/* Adds them to the checkout's `env` and sets its `toolchains`. Waits for what must be installed, showing progress. A
 * wish that cannot be met is no error: only a stop or a lost workspace is. */
G_GNUC_WARN_UNUSED_RESULT
bool toolchains_supply(Repos *repos, Context *context, Checkout *checkout, const ToolchainNeeds *needs, GError **error);
