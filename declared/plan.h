/* What one job would do here: its scripts taken apart into commands, each with its role. */
#pragma once
#include "declared/verdict.h"
#include "declared/wishes.h"

#define REASON_SECRET "it needs a secret"
#define REASON_UNKNOWN_VALUE "it needs a value that only CI knows"

typedef struct {
    RecipeCommand *command;
    Role role;   /* from ROLE_FILES to ROLE_TEST */
    char *doubt; /* why it may not work here, or NULL */
} Planned;

typedef struct {
    Reader *reader;
    char *name;
    Place place;
    GPtrArray *commands; /* of Planned */
    GPtrArray *wishes, *services, *packages;
    GPtrArray *notes; /* of RecipeNote: the steps that were left out. `is_check` marks those that check the code. */
    json_t *exported; /* {NAME: text} that steps have written to $GITHUB_ENV */
    GString *prelude; /* shell that works out what else they have exported */
    char *doubt;      /* why its further commands may not work */
    char *blocked;    /* why they cannot */
    bool publishes;   /* one of its steps would */
    bool compares_with_git; /* one of its steps would, to see what those before it changed */
    bool has_odd_tool;      /* it asks for a version that is not a usual release */
} Plan;

/* `place` must last as long as the reader. */
Plan *plan_new(Reader *reader, const char *name, Place place);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

/* What one script leaves for the next, where several run in one shell. */
typedef struct Shell Shell;
Shell *shell_new(void);
void shell_free(Shell *shell);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shell, shell_free)

/* A script whose expressions are filled in, perhaps with marks. */
typedef struct {
    const char *text;
    const char *folder;
    const char *name; /* optional */
    json_t *env;      /* optional; its values may hold marks too */
    bool pipefail, may_fail;
    bool has_own_secret; /* its own `env` or its job's names a secret */
    Place place;
    Shell *shell; /* optional */
} Script;

void plan_add_script(Plan *plan, const Script *script);

/* Leaves a step out, with one of the roles that are never run. */
void plan_refuse(Plan *plan, Role role, const char *subject, const char *reason, bool is_check, Place place);

/* Puts the job in doubt for a service that Thimble does not supply. */
void plan_lack_service(Plan *plan, const char *name, Place place);

void plan_wish(Plan *plan, const char *tool, const char *version, Place place);

/* Turns a command of ROLE_SUPPLIED into wishes, packages or services. */
void plan_supply(Plan *plan, const char *line, const char *folder, Place place);
