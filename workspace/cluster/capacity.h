/* How full this machine is: its awake workspaces, and the places reserved for ones that have yet to start. */
#pragma once
#include "base/rpc.h"
#include "workspace/cluster/messages.h"

enum { MAX_BASES_REPORTED = 500 };

typedef struct Capacity Capacity;

/* One workspace for each GiB of this machine's memory. */
int64_t capacity_default(void);

/* `most` may be 0, for the default. */
Capacity *capacity_new(int64_t most);
void capacity_free(Capacity *capacity);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capacity, capacity_free)

/* Reserves a place if there is one, and sets `*awake` to the count with it. For one thread at a time. */
bool capacity_reserve(Capacity *capacity, Rpc *host, const char *workspace, int64_t *awake, Wait wait);
void capacity_release(Capacity *capacity, const char *workspace);

/* Only the version, the load and the free memory. */
HostReport capacity_describe_machine(void);

/* A HostReport. */
json_t *capacity_report(Capacity *capacity, Rpc *host, Wait wait, GError **error);
