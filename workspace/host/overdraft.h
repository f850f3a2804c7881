/* How much a workspace's disk has grown while free space was below min_free_disk_mb. A writer gets some megabytes in
 * before it is ended, so ending writers alone would not stop one that is started again and again. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* All zero at first. */
typedef struct {
    bool is_measured;  /* since free space fell below the minimum */
    bool is_overdrawn; /* it has taken more than a quarter of what is left */
    int64_t least_size, taken;
    int64_t most_usable; /* since the disk was last measured */
} Overdraft;

/* Returns whether it may be overdrawn, which only the disk's size can tell. */
bool overdraft_note_space(Overdraft *overdraft, int64_t usable, int64_t minimum);

/* For when `usable` is below the minimum. Returns whether it is overdrawn. */
bool overdraft_note_size(Overdraft *overdraft, int64_t size, int64_t usable);
