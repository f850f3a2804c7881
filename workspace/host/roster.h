/* The awake workspaces of a host, by name, and the two threads that watch their limits. */
#pragma once
#include "workspace/host/instance.h"

typedef struct Roster Roster;

Roster *roster_new(GError **error);

/* Stops every workspace. */
void roster_free(Roster *roster);

/* A reference, or NULL. */
Instance *roster_find(Roster *roster, const char *name);

/* An array of their names. */
json_t *roster_names(Roster *roster);

/* The sole right to start, stop or delete one workspace, until the end of the scope. */
typedef struct RosterClaim RosterClaim;
RosterClaim *roster_claim(Roster *roster, const char *name, Wait wait, GError **error);
void roster_release(RosterClaim *claim);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RosterClaim, roster_release)

void roster_add(RosterClaim *claim, Instance *instance);

/* Stops the workspace if it is awake. */
void roster_stop(RosterClaim *claim);
