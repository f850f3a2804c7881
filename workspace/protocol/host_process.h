/* Starts a host on this machine and connects to it. docs/protocol.md lists the operations.
 *
 *   host.probe        {}                          builds and ends a whole sandbox; see workspaces_probe for the result
 *   workspace.start   {workspace, borrow?, hosts, limits}    makes the disk if it is new; idempotent
 *   workspace.sleep   {workspace}                 ends its processes and keeps its disk
 *   workspace.destroy {workspace}                 also deletes the disk
 *   network.*         {workspace, ...}            passed to its gateway
 *   guest.*, browser.* {workspace, ...}           passed to its guest, bytes included
 *
 * The other way, a guest's service.* requests arrive with `workspace` set by the host. */
#pragma once
#include "base/rpc.h"

typedef struct HostProcess HostProcess;

/* `host_folder` is made if missing. Any thread may call this; the host ends when its socket closes. */
HostProcess *host_process_start(const char *host_folder, const char *install_folder, const char *mirrors_folder,
                                const RpcOptions *options, GError **error);
Rpc *host_process_rpc(HostProcess *host);

/* Closes the connection and reaps the host, which ends every sandbox first. */
void host_process_stop(HostProcess *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostProcess, host_process_stop)
