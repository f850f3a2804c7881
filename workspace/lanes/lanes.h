/* The lanes that package clients download through. No registry's address is here: they are learnt from the clients. */
#pragma once
#include <stdbool.h>

enum { LANE_MAX_DOWNLOADS = 3 };

/* Scripts are for `bash -c`, in an empty folder. */
typedef struct {
    const char *name;
    const char *program;  /* the client that speaks for it */
    bool starts_on;       /* in new rules. The others are on when a repository needs them */
    const char *includes; /* a lane whose registries its client uses too, or NULL */

    /* Prints a line for each registry that the client is set to: URL, scope and Authorization, separated by tabs. The
     * last two may be empty. With no line that lacks a scope, the client uses its own default. */
    const char *ask;
    bool reads_netrc;
    const char *variable; /* for a client that has no settings file: the variable that names its registry */

    /* Each fetches something small without retrying; $1 is the registry, if one is known. The first must work. The lane
     * goes without the hosts of another that does not. */
    const char *downloads[LANE_MAX_DOWNLOADS];

    /* What a scope looks like, as a regular expression and in words. NULL if an admin cannot add registries. */
    const char *scope_pattern, *scope_example;
} Lane;

/* The last name is NULL. */
extern const Lane lanes[];

/* NULL if there is none. */
const Lane *lane_find(const char *name);
bool lane_exists(const char *name);

/* Whether the lane's clients use the registries of the lane `name`. */
bool lane_uses(const Lane *lane, const char *name);
