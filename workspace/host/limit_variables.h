/* Variables that tell programs of a workspace's limits, where no control group can. */
#pragma once
#include "workspace/protocol/host_messages.h"

typedef struct {
    int64_t memory_mb, processors;
} MachineSize;

MachineSize machine_size(void);

/* {NAME: VALUE}. A limit that is no less than the machine has needs none. */
json_t *limit_variables(const Limits *limits, bool has_cgroup, MachineSize machine);
