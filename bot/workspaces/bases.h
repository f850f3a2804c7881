/* Bases at the hosts, and which one a new disk may be copied from. bot/repos/spares decides which should exist. */
#pragma once
#include "bot/conversation/context.h"
#include "bot/workspaces/workspaces.h"

/* A digest of all that a set-up of the repository could see or be changed by. NULL if it is not granted. */
char *base_key(Workspaces *workspaces, const char *agent, const char *repo, const json_t *installation);

/* The host's base of this repository and mirror that was built under today's key, or NULL. */
char *base_find(Workspaces *workspaces, const char *host, const WorkspaceRef *workspace, const char *repo,
                const char *mirror, const json_t *installation);

/* The hosts that are there: [{"name", "is_open": whether it should have bases, "changes": as host_changes}] */
json_t *bases_hosts(Workspaces *workspaces);

/* {"host", "bases": {NAME: its number of spares}}, with "installation" and "free_disk_mb" from host.status. */
json_t *bases_survey(Workspaces *workspaces, const char *host, Wait wait, GError **error);

/* Ends the builder's workspace and keeps its disk as a base. */
bool base_seal(Workspaces *workspaces, const WorkspaceRef *builder, const char *name, int64_t *size_mb, Wait wait,
               GError **error);

bool base_stock(Workspaces *workspaces, const char *host, const char *name, int64_t spares, Wait wait, GError **error);
bool base_drop(Workspaces *workspaces, const char *host, const char *name, Wait wait, GError **error);

/* Whether a turn is using a workspace on the host now. */
bool workspaces_are_busy(Workspaces *workspaces, const char *host);
