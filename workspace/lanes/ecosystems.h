/* Package ecosystems, one row each: how a project is recognised, set up, checked and served.
 * Every command and test is for `bash -c`. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* `command` applies if `when`, run in the project's folder, succeeds or is NULL. In a list, the first that applies
 * wins, and a NULL command ends it. */
typedef struct {
    const char *when, *command;
} EcosystemChoice;

enum { ECOSYSTEM_LIST_SIZE = 6 };

typedef struct {
    const char *name;
    const char *lane;    /* one of lanes.h, or NULL if it downloads nothing */
    const char *family;  /* of the rows of one family that match a folder, only the first counts */
    const char *program; /* must be on PATH */

    /* A folder matches if it has one of the markers and, where `needs_lock` is set, one of the lock files or a
     * package.json whose "packageManager" begins with this row's name and "@". Both lists end with NULL. */
    const char *markers[ECOSYSTEM_LIST_SIZE];
    const char *locks[ECOSYSTEM_LIST_SIZE];
    bool needs_lock;

    EcosystemChoice setup[ECOSYSTEM_LIST_SIZE];
    EcosystemChoice check[ECOSYSTEM_LIST_SIZE];
    EcosystemChoice dev[ECOSYSTEM_LIST_SIZE];
} Ecosystem;

/* In order of precedence. */
extern const Ecosystem ecosystems[];
extern const size_t ecosystem_count;
