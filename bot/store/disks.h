/* The tables `disks`, `stranded_disks` and `scratch_sandboxes`: which host has each workspace's disk, and its state. */
#pragma once
#include "bot/store/hosts.h"

typedef enum { DISK_AWAKE, DISK_ASLEEP, DISK_DELETED } DiskState;

typedef struct {
    int64_t workspace;
    DiskState state;
    char *host, *name; /* `name` is what the host calls it */
    char *borrow;      /* the mirror whose objects it borrows, or NULL */
    char *notice;      /* what the next wake says, or NULL */
    bool inspected;    /* it was searched for unpushed work after its last use; on another machine, also saved */
    bool is_guess;     /* an early start made it, under that version of the rules, and no call has used it */
    int64_t guessed_under;
    int64_t used_ms;
    int64_t retry_ms; /* after a failure to delete it */
    int64_t told_ms;  /* when its thread was last told that it will go */
} Disk;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Disk, row_free)

/* Accepts NULL. */
static inline bool disk_exists(const Disk *disk)
{
    return disk && disk->state != DISK_DELETED;
}

/* Sets `*disk` to NULL if the workspace has never had one. */
G_GNUC_WARN_UNUSED_RESULT bool disk_get(Store *store, int64_t workspace, Disk **disk, GError **error);

/* Arrays of the Disks that exist, the least recently used first. The last leaves out those that wait for a retry. */
GPtrArray *disks_of_threads(Store *store, GError **error);
GPtrArray *disks_on_host(Store *store, const char *host, GError **error);
GPtrArray *disks_unused_since(Store *store, int64_t since_ms, GError **error);

/* The next time after `now` at which a disk expires or a retry is due, for stranded disks too. 0 if there is none. */
bool disks_next_due(Store *store, int64_t keep_ms, int64_t now, int64_t *due_ms, GError **error);

/* Whether a new disk cannot take this name, since the workspace has a disk or has left one behind under it. */
bool disk_name_is_taken(Store *store, int64_t workspace, const char *name, bool *taken, GError **error);

/* Adds or replaces the row, as used now. */
bool disk_put(Store *store, const Disk *disk, GError **error);
/* Does nothing unless it is awake. */
bool disk_set_asleep(Store *store, int64_t workspace, bool inspected, const char *notice, GError **error);
bool disk_set_deleted(Store *store, int64_t workspace, const char *notice, GError **error);
bool disk_set_notice(Store *store, int64_t workspace, const char *notice, GError **error);
/* Also in `disk`. Does nothing if it has been used or told since it was read. */
bool disk_set_told(Store *store, Disk *disk, bool *is_current, GError **error);
bool disk_set_retry(Store *store, int64_t workspace, int64_t retry_ms, GError **error);
bool disk_delete_row(Store *store, int64_t workspace, GError **error);

/* For the start of the service, when nothing can be awake. */
bool disks_set_all_asleep(Store *store, GError **error);
/* Counts the host's awake disks as used now. */
bool disks_touch_awake(Store *store, const char *host, GError **error);
bool disks_clear_retries(Store *store, const char *host, GError **error);

/* For a store from a backup. Local disks that are not among the `present` names become deleted, with that notice.
 * Every other disk, stranded ones too, may hold newer work than the store knows of, so it counts as not inspected.
 * Returns the names of the local disks that remain. */
GStrv disks_reset_after_restore(Store *store, const char *const *present, const char *notice, GError **error);

/* A disk that stayed behind on a lost host. */
typedef struct {
    char *host, *name;
    int64_t workspace, thread; /* 0 once they are deleted */
    bool may_hold_work;        /* otherwise it only waits to be deleted */
    int64_t retry_ms;
} StrandedDisk;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StrandedDisk, row_free)

G_GNUC_WARN_UNUSED_RESULT bool stranded_disk_get(Store *store, const char *name, StrandedDisk **disk, GError **error);
/* The names of those on the host that do not wait for a retry. */
GStrv stranded_disks_due(Store *store, const char *host, GError **error);

/* A disk that is recorded as holding work stays so. */
bool stranded_disk_add(Store *store, const char *name, const char *host, int64_t workspace, bool may_hold_work,
                       GError **error);
bool stranded_disk_set_recovered(Store *store, const char *name, GError **error);
bool stranded_disk_set_retry(Store *store, const char *name, int64_t retry_ms, GError **error);
bool stranded_disk_delete(Store *store, const char *name, GError **error);

/* Counts a start of the thread's scratch sandbox, and gives the number so far. */
bool scratch_starts_add(Store *store, int64_t thread, int64_t *starts, GError **error);
