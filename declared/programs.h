/* What well-known commands do. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Of several commands in one statement, the one that comes latest here decides. */
typedef enum {
    ROLE_NOISE,    /* prints, waits, or suits the runner alone */
    ROLE_STATE,    /* changes its shell: cd, export, source */
    ROLE_SUPPLIED, /* asks for a toolchain, a system package or a service */
    ROLE_FILES,    /* copies a file, makes a folder, creates a database: needed once */
    ROLE_UNKNOWN,
    ROLE_PREPARE, /* migrates or generates: needed again after an edit */
    ROLE_INSTALL,
    ROLE_BUILD,
    ROLE_LINT,
    ROLE_TYPES,
    ROLE_TEST,
    /* The rest are never run. */
    ROLE_OMIT,    /* and what follows can do without it */
    ROLE_DOUBT,   /* and what follows may need it */
    ROLE_BLOCK,   /* and what follows needs it */
    ROLE_PUBLISH, /* deploys, publishes or pushes */
} Role;

typedef struct {
    const char *pattern; /* for the start of a command's words, up to the end of a word */
    Role role;
    const char *family; /* these three are optional */
    const char *tool;
    const char *reason; /* why it is not run */
} Program;

#define REASON_DOCKER "it needs Docker"
#define REASON_PUBLISH "it deploys, publishes or pushes"
#define REASON_SERVER "it leaves a server running"
#define REASON_GIT "it looks at git's state, not at the code"
#define REASON_HOOKS "its hooks are fetched from other repositories"
#define REASON_EDITS "it would change the repository's files"

/* The command's words in one line, less the variables, folders and wrappers before the program: `CI=1 uv run python -m
 * pytest -q` gives "pytest -q". `*wrapper` gets the row of the last wrapper that tells a family, or NULL. */
char *program_line(const char *const *words, const Program **wrapper);

/* NULL if the command is not known. */
const Program *program_find(const char *line);

/* What the name of a script, a target, a step or a job suggests; else ROLE_UNKNOWN. */
Role role_of_name(const char *name);
