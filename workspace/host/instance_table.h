/* The awake workspaces of a host, by name, and the threads that watch their limits while there are any. */
#pragma once
#include "workspace/host/instance.h"

typedef struct InstanceTable InstanceTable;

/* `disks` is the folder of their disks, and is borrowed. */
InstanceTable *instance_table_new(const char *disks);

/* Stops every workspace. */
void instance_table_free(InstanceTable *table);

/* A reference, or NULL. */
Instance *instance_table_find(InstanceTable *table, const char *name);

/* An array of their names, without the host's own, which have a dot. */
json_t *instance_table_names(InstanceTable *table);

/* The sole right to start, stop or delete one workspace, until the end of the scope. The watching threads start here
 * and inherit the caller's priority, so lock before lowering it. */
typedef struct InstanceLock InstanceLock;
InstanceLock *instance_table_lock(InstanceTable *table, const char *name, Wait wait, GError **error);
void instance_unlock(InstanceLock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InstanceLock, instance_unlock)

void instance_table_add(InstanceLock *lock, Instance *instance);

/* Stops the workspace if it is awake. */
void instance_table_stop(InstanceLock *lock);
