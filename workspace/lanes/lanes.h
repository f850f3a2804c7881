/* Package ecosystems, one row each, and the lanes that they download through. No registry's address is here:
 * `thimble sandbox install` learns them from the clients. Every command and test is for `bash -c`. */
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
    const char *lane;    /* NULL if it downloads nothing */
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

    /* The rest is for the installer, and optional. */
    const char *toolchain;    /* on the row that speaks for its lane: the recorded tool without which it is left out */
    const char *ask_registry; /* on the machine: prints the registry's URL, or nothing for the client's own default */
    const char *config_file;  /* under the home folder: where a workspace's client is told of its lane's registry */
    const char *config_template; /* with @URL@ and @HOST@ */
    const char *config_if_plain; /* follows it for a registry without TLS */
    const char *download;        /* in an empty folder of a workspace: fetches one small package, without retrying */
} Ecosystem;

/* In order of precedence. */
extern const Ecosystem ecosystems[];
extern const size_t ecosystem_count;

/* NULL-terminated. */
extern const char *const lane_names[];

bool lane_exists(const char *name);
