/* What each step of a recipe comes to, as a pure function of the overrides, the declarations and the files. */
#pragma once
#include "bot/repos/recipes/projects.h"
#include "declared/recipe.h"

typedef enum { STEP_SETUP, STEP_START, STEP_CHECK, STEP_DEV, STEP_COUNT } RecipeStep;

typedef enum { FROM_OVERRIDE, FROM_SCRIPT, FROM_DECLARATION, FROM_GUESS } PartOrigin;

/* A piece of a step that has a result of its own: a CI job's tests, or one project's install. It is counted. */
typedef struct StepPart {
    char *name;     /* unique in its step */
    CheckKind kind; /* of a part of the check */
    char *folder;   /* of its last command; "." for the root */
    char *command;  /* as people would type it at the root: "cd web && npm ci" */
    PartOrigin origin;
    char *source;        /* for people: the file, with its line where that is known */
    GPtrArray *commands; /* of RecipeCommand; they run in order until one fails. Of FROM_SCRIPT, `text` is the path. */
    const Ecosystem *ecosystem; /* of a guess; else NULL */
    /* Of a declared install: the StepParts that the lock files imply for the same projects. Else empty. */
    GPtrArray *fallbacks;
} StepPart;

StepPart *step_part_ref(StepPart *part);
void step_part_unref(StepPart *part);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StepPart, step_part_unref)

typedef struct {
    GPtrArray *parts[STEP_COUNT]; /* of StepPart; empty if there is no such step */
    bool own[STEP_COUNT];         /* it is an override or a .thimble/ script */
    GPtrArray *projects;          /* of Project */
    /* What was declared. Where `start` is the team's own, it has no services and no variables: that step sees to them.
     * Where the check is, it has no jobs that are not run. */
    Recipe *declared;
    GStrv toolchains, lanes; /* that the projects need, beside the declared tools */
    GStrv venv_folders;      /* of the projects whose client makes a .venv */
    bool truncated;          /* there are more projects than are covered */
} Steps;

enum { MAX_GUESSED_PARTS = 24 };

/* `overrides` is {STEP: COMMAND}, or NULL. `declared` is the default branch's, whose `files` say which .thimble/
 * scripts there are. `files` is the survey of the tree to work on. */
Steps *steps_resolve(const json_t *overrides, Recipe *declared, const char *const *files);
void steps_free(Steps *steps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Steps, steps_free)

/* Whether that step leaves out a project because Thimble does not know its ecosystem. */
bool steps_lack(const Steps *steps, const Project *project, RecipeStep step);

const char *step_name(RecipeStep step);

/* "FILE" or "FILE:LINE" */
char *origin_text(const Origin *origin);

/* Whether a check builds again what this part of set-up builds, so that edited sources do not outdate it. */
bool step_part_is_rebuilt(const StepPart *part);
