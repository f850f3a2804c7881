/* Installing a toolchain or a set of system packages, in a sandbox that holds nothing of any repository. */
#pragma once
#include "base/keyed_lock.h"
#include "workspace/host/instance_table.h"
#include "workspace/host/toolchain_store.h"
#include "workspace/protocol/toolchain_messages.h"

/* What all of a host's installations share. It is borrowed. */
typedef struct {
    ToolchainStore *store;
    KeyedLock *names; /* of toolchains that are being installed */
    InstanceTable *instances;
    const char *install_folder;
    Instance *(*start)(void *data, InstanceSpec spec, Wait wait, GError **error);
    void *data;
} Fetcher;

/* Returns the name of a toolchain in the store that meets the wish, installing it if need be. After a failure nothing
 * of it is left. `key` names the wish. */
char *toolchain_fetch(const Fetcher *fetcher, const WantedToolchain *wanted, const char *key,
                      const WorkspaceConfig *config, Wait wait, GError **error);

/* For a set of system packages in the store: the names that apt did not know, separated by spaces, or NULL. */
char *toolchain_unknown_packages(const Fetcher *fetcher, const char *name);
