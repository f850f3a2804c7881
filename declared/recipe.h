/* What a repository declares about building and checking itself. Every text in it is the repository's: untrusted, but
 * valid UTF-8 and bounded. A pointer is never NULL unless its comment says so. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

typedef struct {
    char *file; /* from the repository's root */
    int line;   /* from 1; 0 for the file as a whole */
} Origin;

typedef struct {
    /* node, python, go, rust, java, ruby, php, bun, deno; npm, pnpm, yarn, uv, poetry, pipenv, pdm, hatch, maven,
     * gradle, composer, just, task, cmake, meson, ninja, golangci-lint */
    char *tool;
    char *range; /* for version_satisfies: "22", ">=3.10 <3.14", "20 || 22", or "*" for any */
    Origin origin;
} RecipeTool;

typedef struct {
    char *kind;    /* postgres, mysql (for MariaDB too) or redis (for Valkey too) */
    char *version; /* a range, as above */
    /* The image's defaults are filled in. Empty where there is none. MySQL's user may be root. */
    char *user, *password, *database;
    char *root_password; /* MySQL's */
    int port;            /* on loopback */
    GStrv hosts;         /* names beside localhost by which the commands reach it, such as "db" */
    Origin origin;
} RecipeService;

typedef struct {
    char *name; /* as apt-get was given it */
    Origin origin;
} RecipePackage;

typedef enum { CHECK_TEST, CHECK_LINT, CHECK_TYPES, CHECK_BUILD, CHECK_KINDS } CheckKind;

typedef struct {
    char *text;   /* as the repository wrote it, with its expressions filled in: for people */
    char *script; /* for bash: the same with its shell's options, and what earlier steps of its job exported */
    char *folder; /* where the script starts; "." for the root */
    json_t *env;  /* {NAME: text} */
    /* The language whose project it installs or checks: node, python, go, rust, java, ruby, php, deno or c. Empty if it
     * only installs a tool, or if that is not known. */
    char *family;
    /* In a check: it only makes ready, as a build or a migration does. Several checks may hold the same one. */
    bool prepares;
    bool may_fail; /* its status does not count */
    Origin origin;
} RecipeCommand;

/* A job that runs several kinds of check is several of these, so that each has its own result. */
typedef struct {
    char *name; /* unique in the recipe */
    CheckKind kind;
    GPtrArray *commands; /* of RecipeCommand, in order; not empty */
    /* It comes from a Makefile's or justfile's usual target, not from what CI runs. */
    bool from_target;
    Origin origin;
} RecipeCheck;

typedef struct {
    char *subject; /* a job's name, or the first line of a step; empty for a whole file */
    char *reason;  /* a clause: "it needs a secret" */
    /* Of a job: it checks the code on a pull request, so the recipe checks less than CI does. */
    bool is_check;
    Origin origin;
} RecipeNote;

typedef struct {
    GPtrArray *tools;    /* of RecipeTool: one for each tool */
    GPtrArray *services; /* of RecipeService */
    GPtrArray *packages; /* of RecipePackage */
    json_t *env;         /* {NAME: text} of the tests, such as DATABASE_URL, that suits any command in the checkout */
    json_t *dev_env;     /* further ones for the dev server alone */
    /* {"NAME=PATH": text}: such a variable comes from an example, which has that text. The .env at PATH may differ. */
    json_t *examples;
    GPtrArray *setup;   /* of RecipeCommand: the installs of every check, in order, each once. Services are up. */
    GPtrArray *start;   /* of RecipeCommand: after each wake */
    GPtrArray *checks;  /* of RecipeCheck, tests first */
    GPtrArray *dev;     /* of RecipeCommand: at most one, from a Makefile's or justfile's usual target */
    GPtrArray *not_run; /* of RecipeNote: CI's jobs that are no part of `checks` */
    GPtrArray *notes;   /* of RecipeNote: files and steps that could not be followed */
    GStrv guidance;     /* the paths of folders' own AGENTS.md and CLAUDE.md */
    GStrv files;        /* the survey of the same commit (workspace/lanes/survey.h) */
} Recipe;

/* A recipe is counted, and not changed once it is shared. */
Recipe *recipe_new(void);
Recipe *recipe_ref(Recipe *recipe);
void recipe_unref(Recipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recipe, recipe_unref)

json_t *recipe_to_json(const Recipe *recipe);

/* Fails with ERROR_INVALID if a member is missing or mistyped. */
Recipe *recipe_from_json(const json_t *json, GError **error);

/* "test", "lint", "types" or "build" */
const char *check_kind_name(CheckKind kind);

/* The recipe's wish for that tool, or NULL. */
const RecipeTool *recipe_find_tool(const Recipe *recipe, const char *tool);

/* For the readers. */
void recipe_command_free(void *command);
void recipe_service_free(void *service);
void recipe_tool_free(void *tool);
void recipe_package_free(void *package);
void recipe_note_free(void *note);
RecipeCommand *recipe_command_copy(const RecipeCommand *command);
