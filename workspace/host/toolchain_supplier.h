/* Answers toolchain.use. Each wish is installed once, in the background, however many wait for it or give up. */
#pragma once
#include "workspace/host/toolchain_fetch.h"

typedef struct ToolchainSupplier ToolchainSupplier;

/* Fills in the fetcher's store and names. `disk_folders` are those whose disks keep toolchains; it is borrowed. */
ToolchainSupplier *toolchain_supplier_new(const char *folder, Fetcher fetcher, const char *const *disk_folders);
G_GNUC_WARN_UNUSED_RESULT bool toolchain_supplier_start(ToolchainSupplier *supplier, GError **error);

/* Ends the installations that are under way. */
void toolchain_supplier_free(ToolchainSupplier *supplier);

/* The folder that workspaces see as WORKSPACE_TOOLCHAINS. */
const char *toolchain_supplier_folder(const ToolchainSupplier *supplier);

/* `disk` is that of the workspace that asks. */
json_t *toolchain_supplier_use(ToolchainSupplier *supplier, const RpcRequest *request, const char *disk,
                               GError **error);
