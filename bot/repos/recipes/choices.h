/* Which version of which tool a checkout needs, and which of the machine's own fits. Pure. */
#pragma once
#include "workspace/protocol/installation.h"
#include "workspace/protocol/toolchain_kinds.h"

typedef struct {
    const ToolchainKind *kind;
    char *range;
    char *source; /* the file that asks; empty if it is only implied */

    /* Set by choice_match. `own` borrows from the installation, and is all zero if the machine has none that will do.
     */
    Toolchain own;
    bool own_is_default;
    json_t *ranges_to_fetch; /* those that are nearer to the choice than `own` is; empty if nothing need be fetched */

    char *folder, *version; /* of the fetched one that is used in the place of `own`, or NULL */
    GError *problem;        /* why none was fetched, or NULL */
} Choice;

/* An array of Choice. */
GPtrArray *choices_new(void);

/* The first wish for a tool stands, unless it allows any version. A tool that Thimble does not know is skipped. */
void choices_add(GPtrArray *choices, const char *tool, const char *range, const char *source);

/* Keeps only the versions that are also in `range`, unless that would leave none. Returns whether it did. */
bool choice_narrow(Choice *choice, const char *range);

/* Adds what the tools themselves run on, and narrows a wish to what they need where it leaves room for that. */
void choices_complete(GPtrArray *choices);

/* NULL if there is none. */
Choice *choices_find(const GPtrArray *choices, const char *tool);

/* `toolchains` is the installation's list. The default one wins if it fits, else the newest that does. */
void choice_match(Choice *choice, const json_t *toolchains);

/* The version in use: the fetched one, else the machine's, else NULL. */
const char *choice_version(const Choice *choice);
