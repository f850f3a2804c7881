/* The hosts as an admin sees and steers them. docs/fleet.md has the rules. */
#pragma once
#include <jansson.h>

#include "base/wait.h"
#include "bot/workspaces/workspaces.h"

/* The local one first: [{"name", "state": "ready", "draining", "away", "unusable" or "off", "draining", "problem": why
 * it is unusable, "awake", "capacity", "disks", "stranded": disks whose threads have gone on elsewhere, "load_percent",
 * "free_memory_mb", "free_disk_mb", "limits", "version", "seen_ms"}]. What is not known is null. */
json_t *fleet_describe(Workspaces *workspaces, Wait wait, GError **error);

/* Whether NATS is configured and can be used. */
bool fleet_is_connected(Workspaces *workspaces);

/* Fails with the cause while the running service cannot use the NATS that it was given. */
bool fleet_check(Workspaces *workspaces, GError **error);

/* A draining host takes no new workspace, and its threads move as their turns end. */
bool fleet_drain(Workspaces *workspaces, const char *host, bool draining, GError **error);

/* For a host that is away for good: its threads stop waiting for it. Nothing on it is deleted. */
bool fleet_forget(Workspaces *workspaces, const char *host, Wait wait, GError **error);
