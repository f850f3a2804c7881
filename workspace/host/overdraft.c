#include "workspace/host/overdraft.h"

#include "workspace/host/disk.h"

static int64_t allowance(int64_t usable)
{
    return MAX(usable / 4, DISK_SLACK_BYTES);
}

bool overdraft_note_space(Overdraft *overdraft, int64_t usable, int64_t minimum)
{
    if (usable >= minimum) {
        *overdraft = (Overdraft){0};
        return false;
    }
    overdraft->most_usable = MAX(overdraft->most_usable, usable);
    return !overdraft->is_measured || overdraft->is_overdrawn ||
           overdraft->taken + overdraft->most_usable - usable > allowance(usable);
}

bool overdraft_note_size(Overdraft *overdraft, int64_t size, int64_t usable)
{
    int64_t least = overdraft->is_measured ? MIN(overdraft->least_size, size) : size;
    *overdraft = (Overdraft){.is_measured = true,
                             .is_overdrawn = size - least > allowance(usable),
                             .least_size = least,
                             .taken = size - least,
                             .most_usable = usable};
    return overdraft->is_overdrawn;
}
