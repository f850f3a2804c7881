/* Package ecosystems, one row each: how a project is recognised, set up, checked and served.
 *
 * A condition is about the names that survey.h gives for a folder: its files, and facts such as "@django". Words with
 * spaces between them must all hold, "a|b" holds if either does, "!" negates a name, and NULL always holds. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *when;
    const char *command; /* for `bash -c`; NULL ends a list */
    const char *script;  /* optional: what really runs, where `command` is only its gist */
} EcosystemChoice;

enum { ECOSYSTEM_LIST_SIZE = 8 };

/* Each list of names ends with NULL. */
typedef struct {
    const char *name;
    const char *family;  /* its language; of the rows of one family that match a folder, only the first counts */
    const char *program; /* must be on PATH; NULL if Thimble knows the files but not how to set them up */
    const char *toolchains[4];
    const char *lanes[3]; /* of lanes.h */

    /* A folder matches if it has one of the markers, which may hold a "*", and `when` holds. */
    const char *markers[ECOSYSTEM_LIST_SIZE];
    const char *when;
    /* One of these makes a folder independent of a project that encloses it. */
    const char *locks[ECOSYSTEM_LIST_SIZE];
    /* If this holds, the files probably only serve another project, and count only where there is none. */
    const char *aside_if;
    /* If this holds, it has no tests of its own: its check only runs those of its packages. */
    const char *gathers_if;
    /* If this holds, its check drives a browser through the running application. */
    const char *end_to_end_if;
    bool has_venv;       /* its client makes a .venv in the project's folder */
    bool check_compiles; /* the check builds again whatever set-up has built */

    EcosystemChoice setup[ECOSYSTEM_LIST_SIZE];   /* all that apply, in order */
    EcosystemChoice prepare[ECOSYSTEM_LIST_SIZE]; /* likewise, before the check */
    EcosystemChoice check[ECOSYSTEM_LIST_SIZE];   /* the first that applies */
    EcosystemChoice dev[ECOSYSTEM_LIST_SIZE];     /* the first that applies */
} Ecosystem;

/* In order of precedence. */
extern const Ecosystem ecosystems[];
extern const size_t ecosystem_count;
