/* The folder of a host's fetched toolchains. Safe from any thread.
 *
 *     ready/NAME    a whole toolchain. Workspaces see ready/, so a new one appears in those that are awake.
 *     chosen/KEY    a link to the NAME that met a wish. A disk has such links of its own, which keep its toolchains.
 *     work/ID       an installation or a removal that is under way */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct ToolchainStore ToolchainStore;

ToolchainStore *toolchain_store_new(const char *folder);
void toolchain_store_free(ToolchainStore *store);

/* The path of ready/, which is made if it is missing. Borrowed. */
const char *toolchain_store_ready(const ToolchainStore *store);

/* The name of the toolchain that met this wish for `disk`, else for another workspace; NULL if it is not there. It
 * counts as used, and the disk keeps it from now on. `disk` may be NULL. */
char *toolchain_store_use(ToolchainStore *store, const char *key, const char *disk);

/* Records that the toolchain meets the wish. Fails if it is not there. */
bool toolchain_store_choose(ToolchainStore *store, const char *key, const char *name, GError **error);

/* The versions of a tool that are there. */
GStrv toolchain_store_versions(const ToolchainStore *store, const char *tool);

/* An empty folder in work/, which is removed at the end of the scope, or by a later sweep if the host is killed. */
typedef struct {
    char *path;
    int lock;
} WorkFolder;

WorkFolder *toolchain_store_begin(ToolchainStore *store, GError **error);
void work_folder_free(WorkFolder *work);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WorkFolder, work_folder_free)

/* Moves a finished toolchain from a work folder to ready/, in one step. */
bool toolchain_store_publish(const ToolchainStore *store, const char *from, const char *name, GError **error);

/* Removes abandoned work, and the toolchains that have gone unused for `days` and that no disk in the NULL-terminated
 * `disk_folders` keeps. Choices of that age are forgotten, so that new disks get new releases. Returns whether any
 * toolchain is left. */
bool toolchain_store_sweep(ToolchainStore *store, const char *const *disk_folders, int days);
