/* The hosts as an admin sees and steers them. docs/hosts.md has the rules. */
#pragma once
#include <jansson.h>

#include "base/wait.h"
#include "bot/workspaces/workspaces.h"

/* The local one first: [{"name", "state": "ready", "draining", "away", "unusable" or "off", "draining", "problem": why
 * it is unusable, "awake", "capacity", "disks", "stranded": disks whose threads have gone on elsewhere, "load_percent",
 * "free_memory_mb", "free_disk_mb", "limits", "version", "seen_ms"}]. What is not known is null. */
json_t *fleet_describe(Workspaces *workspaces, Wait wait, GError **error);

/* NATS is unused if it is not configured, and by a command that runs without the service. NATS_DOWN sets the error. */
typedef enum { NATS_UNUSED, NATS_UP, NATS_DOWN } NatsState;
NatsState fleet_nats_state(Workspaces *workspaces, GError **error);

/* A draining host takes no new workspace, and its threads move as their turns end. */
bool fleet_drain(Workspaces *workspaces, const char *host, bool draining, GError **error);

/* For a host that is away for good: its threads stop waiting for it. Nothing on it is deleted. */
bool fleet_forget(Workspaces *workspaces, const char *host, Wait wait, GError **error);
