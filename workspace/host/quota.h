/* What one workspace may use. 0 means no limit. */
#pragma once
#include <stdint.h>

typedef struct {
    int64_t memory_mb;
    int64_t max_processes; /* threads count */
    int64_t cpu_percent;   /* 100 is one core */
    int64_t disk_mb;
} Quota;

#define MIB ((int64_t)1 << 20)
