/* The versions of tools that a repository's files ask for, and the one range that each tool gets. */
#pragma once
#include "declared/reader.h"

/* The strongest first. */
typedef enum {
    RANK_PIN,   /* a version file in the root */
    RANK_TESTS, /* a job that runs tests */
    RANK_CHECKS,
    RANK_MANIFEST,  /* what the project says that it supports */
    RANK_INNER_PIN, /* any file of a project below the root */
    RANK_HINT,      /* a job that is not run, or a dev container */
} Rank;

typedef struct {
    RecipeTool tool; /* first, so that recipe_tool_free frees a Wish */
    Rank rank;
} Wish;

GPtrArray *wishes_new(void);

/* Our name for a tool that version managers, images or actions call `name`; NULL if it is not supplied. */
const char *wish_tool_named(const char *name);

/* `version` is in any of the usual notations, and NULL means any. False, and nothing is added, if it is no released
 * version of the usual implementation: "nightly", "pypy3.10". Of RANK_PIN even that is added, as it is written. */
bool wish_add(GPtrArray *wishes, const char *tool, const char *version, Rank rank, Place place);

/* Gives each tool its strongest wish, narrowed by the weaker ones that agree with it. */
void wishes_settle(GPtrArray *wishes, Recipe *recipe);
