/* What a statement does, judged by its programs and by the scripts and targets that they run. */
#pragma once
#include "declared/programs.h"
#include "declared/reader.h"
#include "declared/shell.h"

enum { VERDICT_MAX_TOOLS = 8 };

typedef struct {
    Role role;
    Role work;          /* the same if nothing were refused */
    const char *family; /* or NULL */
    const char *reason; /* for the roles that are never run */
    const char *tools[VERDICT_MAX_TOOLS + 1];
} Verdict;

/* Adds to `supplied` the program_line of each command of ROLE_SUPPLIED, at any depth. `env` has its variables. */
Verdict verdict_of(Reader *reader, const Statement *statement, const char *folder, const json_t *env,
                   GPtrArray *supplied);
